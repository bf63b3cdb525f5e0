-- about: NOBLOB images, key shifts logged in part, and partial JSON updates with no before image
-- servers: mysql8.0 mysql8.4 mysql9
CREATE TABLE docs (id INT PRIMARY KEY, n INT, body TEXT, j JSON);
CREATE TABLE loose (n INT, body TEXT, j JSON, f DOUBLE);
INSERT INTO docs VALUES (1, 1, 'one', JSON_OBJECT('pad', REPEAT('p', 300), 'n', 1.50, 'list', JSON_ARRAY(1, 2))), (2, 2, 'two', NULL);
INSERT INTO docs SELECT id + 2, n, body, j FROM docs;
INSERT INTO loose SELECT n, body, j, 0 FROM docs;
-- stream
SET SESSION binlog_row_image = 'NOBLOB';
UPDATE docs SET id = id + 1 ORDER BY id DESC;
UPDATE loose SET n = 5 LIMIT 1;
SET SESSION binlog_row_image = 'MINIMAL', binlog_row_value_options = 'PARTIAL_JSON';
UPDATE docs SET j = JSON_SET(j, '$.n', 2) WHERE id IN (2, 4);
UPDATE docs SET j = JSON_REMOVE(j, '$.list[0]'), id = 9 WHERE id = 2;
UPDATE loose SET j = JSON_SET(j, '$.n', 3) WHERE n = 1;
DELETE FROM loose WHERE n = 2 LIMIT 1;
