-- about: actions that rest while the parent has no index on the referenced columns, and those that use its primary key
-- servers: mariadb
CREATE TABLE homes (id INT PRIMARY KEY);
CREATE TABLE kids (id INT PRIMARY KEY, home INT, FOREIGN KEY (home) REFERENCES homes (id) ON DELETE CASCADE);
CREATE TABLE beds (id INT PRIMARY KEY, room INT, KEY (room));
CREATE TABLE toys (room INT, bed INT, FOREIGN KEY (room, bed) REFERENCES beds (room, id) ON DELETE CASCADE);
INSERT INTO homes VALUES (1), (2), (3);
INSERT INTO kids VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO beds VALUES (1, 1), (2, 2);
INSERT INTO toys VALUES (1, 1), (2, 2);
-- stream
DELETE FROM beds WHERE id = 1;
SET SESSION foreign_key_checks = 0;
ALTER TABLE homes DROP PRIMARY KEY;
SET SESSION foreign_key_checks = 1;
DELETE FROM homes WHERE id = 1;
ALTER TABLE homes ADD KEY (id);
DELETE FROM homes WHERE id = 2;
