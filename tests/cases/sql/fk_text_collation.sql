-- about: text foreign keys matching by the source's collation, not by bytes
-- servers: mysql5.7 mysql8.0 mysql8.4 mysql9 mariadb
CREATE TABLE tags (name VARCHAR(20) PRIMARY KEY) COLLATE utf8mb4_unicode_ci;
CREATE TABLE uses (id INT PRIMARY KEY, tag VARCHAR(20), FOREIGN KEY (tag) REFERENCES tags (name) ON DELETE CASCADE ON UPDATE CASCADE) COLLATE utf8mb4_unicode_ci;
CREATE TABLE exact (name VARCHAR(20) PRIMARY KEY) COLLATE utf8mb4_bin;
CREATE TABLE exact_uses (id INT PRIMARY KEY, tag VARCHAR(20), FOREIGN KEY (tag) REFERENCES exact (name) ON DELETE CASCADE) COLLATE utf8mb4_bin;
INSERT INTO tags VALUES ('abc'), ('café'), ('straße'), ('数据'), ('keep'), ('abd');
INSERT INTO uses VALUES (1, 'ABC'), (2, 'abc  '), (3, 'CAFE'), (4, 'STRASSE'), (5, '数据'), (6, 'Keep'), (7, 'abd'), (8, 'Ábc');
INSERT INTO exact VALUES ('a'), ('A');
INSERT INTO exact_uses VALUES (1, 'a'), (2, 'A');
-- stream
CREATE TABLE old_tags (name CHAR(8) PRIMARY KEY) CHARSET latin1;
CREATE TABLE old_uses (id INT PRIMARY KEY, tag CHAR(8)) CHARSET latin1;
INSERT INTO old_tags VALUES ('é'), ('ü'), ('u');
INSERT INTO old_uses VALUES (1, 'E'), (2, 'y'), (3, 'U');
ALTER TABLE old_uses ADD FOREIGN KEY (tag) REFERENCES old_tags (name) ON DELETE SET NULL;
DELETE FROM old_tags WHERE name IN ('é', 'ü');
INSERT INTO uses VALUES (9, 'aBc');
DELETE FROM tags WHERE name IN ('abc', 'straße');
UPDATE tags SET name = 'KEEP' WHERE name = 'keep';
UPDATE tags SET name = 'bar' WHERE name = 'café';
UPDATE tags SET name = '同步' WHERE name = '数据';
CREATE TABLE towns (name VARCHAR(9) PRIMARY KEY) COLLATE utf8mb4_danish_ci;
CREATE TABLE trips (town VARCHAR(9), FOREIGN KEY (town) REFERENCES towns (name) ON DELETE CASCADE) COLLATE utf8mb4_danish_ci;
INSERT INTO towns VALUES ('Århus'), ('Arhus');
INSERT INTO trips VALUES ('Aarhus'), ('arhus');
DELETE FROM towns WHERE name = 'Århus';
DELETE FROM exact WHERE name = 'a';
