-- about: ON UPDATE CASCADE through keys and levels, SET NULL, a tree, a child with no key, and MINIMAL images
-- MySQL 9.6 itself refuses the first cascade through two levels.
-- servers: mysql5.7 mysql8.0 mysql8.4 mariadb
CREATE TABLE lands (id BIGINT UNSIGNED PRIMARY KEY, code INT NOT NULL UNIQUE, name VARCHAR(10));
CREATE TABLE towns (land BIGINT UNSIGNED, n INT, name VARCHAR(10), PRIMARY KEY (land, n),
 FOREIGN KEY (land) REFERENCES lands (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE people (id INT PRIMARY KEY, land BIGINT UNSIGNED, town INT, boss INT, name VARCHAR(10),
 FOREIGN KEY (land, town) REFERENCES towns (land, n) ON DELETE SET NULL ON UPDATE CASCADE,
 FOREIGN KEY (boss) REFERENCES people (id) ON DELETE CASCADE);
CREATE TABLE visits (code INT, day DATE, FOREIGN KEY (code) REFERENCES lands (code) ON DELETE CASCADE ON UPDATE SET NULL);
INSERT INTO lands VALUES (1, 10, 'a'), (2, 20, 'b'), (30000, 30, 'c'), (4, 40, 'd');
INSERT INTO towns VALUES (1, 1, 'a1'), (1, 2, 'a2'), (2, 1, 'b1'), (30000, 1, 'c1'), (4, 1, 'd1');
INSERT INTO people VALUES (1, 1, 1, NULL, 'top'), (2, 1, 2, 1, 'mid'), (3, 2, 1, 2, 'low'), (4, 30000, 1, NULL, 'own'), (5, 4, 1, 4, 'x');
INSERT INTO visits VALUES (10, '2020-01-01'), (10, '2020-01-01'), (20, NULL), (30, '2020-01-03'), (40, '2020-01-04');
-- stream
BEGIN;
UPDATE lands SET id = 9 WHERE id = 1;
UPDATE lands SET id = 1 WHERE id = 2;
UPDATE lands SET id = 2 WHERE id = 9;
INSERT INTO people VALUES (6, 2, 2, 3, 'new');
UPDATE towns SET n = 7 WHERE land = 2 AND n = 2;
COMMIT;
UPDATE lands SET code = 11 WHERE code = 10;
SET SESSION binlog_row_image = 'MINIMAL';
UPDATE lands SET code = 21, name = 'bb' WHERE code = 20;
UPDATE people SET town = 1 WHERE id = 6;
DELETE FROM lands WHERE id = 30000;
UPDATE lands SET id = 18446744073709551615 WHERE id = 4;
DELETE FROM people WHERE id = 3;
INSERT INTO people VALUES (7, 2, 1, 2, 'late');
UPDATE lands SET id = 5 WHERE id = 2;
