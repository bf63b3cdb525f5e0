-- about: foreign keys that are made before their parent, renamed with their tables and columns, and dropped
-- servers: mysql5.7 mysql8.0 mysql8.4 mysql9 mariadb
CREATE TABLE unrelated (id INT PRIMARY KEY);
-- stream
SET SESSION foreign_key_checks = 0;
CREATE TABLE kids (id INT PRIMARY KEY, home INT, FOREIGN KEY (home) REFERENCES homes (id) ON DELETE CASCADE);
CREATE TABLE homes (id INT PRIMARY KEY);
SET SESSION foreign_key_checks = 1;
INSERT INTO homes VALUES (1), (2), (3), (4);
INSERT INTO kids VALUES (1, 1), (2, 2), (3, 3), (4, 4);
DELETE FROM homes WHERE id = 1;
RENAME TABLE homes TO houses, kids TO children;
ALTER TABLE houses CHANGE id number INT NOT NULL;
DELETE FROM houses WHERE number = 2;
ALTER TABLE children DROP FOREIGN KEY children_ibfk_1;
DELETE FROM houses WHERE number = 3;
