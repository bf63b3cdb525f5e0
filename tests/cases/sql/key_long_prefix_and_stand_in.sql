-- about: keys too long for a PostgreSQL index, prefix keys, and a NOT NULL unique key in place of a primary key
-- servers: mysql5.7 mysql8.0 mysql8.4 mysql9 mariadb
CREATE TABLE urls (site INT, url VARCHAR(760), n INT, PRIMARY KEY (site, url)) CHARSET utf8mb4;
CREATE TABLE files (body LONGBLOB, n INT, PRIMARY KEY (body(20)));
CREATE TABLE codes (note VARCHAR(10), code INT NOT NULL, other INT, UNIQUE KEY (other), UNIQUE KEY (code));
CREATE TABLE digits (d INT PRIMARY KEY);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
SET SESSION group_concat_max_len = 1000000;
INSERT INTO urls SELECT 1, LEFT(GROUP_CONCAT(CONVERT(CHAR(0x20000 + CRC32(CONCAT(a.d, b.d, c.d)) % 40000 USING utf32) USING utf8mb4) SEPARATOR ''), 760), 1 FROM digits a, digits b, digits c;
INSERT INTO files SELECT GROUP_CONCAT(UNHEX(SHA2(CONCAT(a.d, b.d, c.d), 256))), 1 FROM digits a, digits b, digits c;
INSERT INTO codes VALUES ('a', 1, NULL), ('b', 2, NULL);
-- stream
INSERT INTO urls SELECT 2, url, 2 FROM urls;
INSERT INTO files SELECT REVERSE(body), 2 FROM files;
UPDATE urls SET n = 5 WHERE site = 1;
UPDATE files SET body = CONCAT(body, 'tail') WHERE n = 1;
ALTER TABLE digits ADD later INT;
DELETE FROM urls WHERE site = 2;
DELETE FROM files WHERE n = 2;
SET SESSION binlog_row_image = 'MINIMAL';
UPDATE codes SET code = 3 WHERE code = 1;
UPDATE codes SET note = 'c' WHERE code = 2;
