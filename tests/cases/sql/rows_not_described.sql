-- about: cascades whose outcome depends on InnoDB's order, and partial images that hide a REPLACE, a virtual column or a count
-- servers: mysql9 mariadb
-- may read the tables again
CREATE TABLE parents (id INT PRIMARY KEY, code INT UNIQUE);
CREATE TABLE kids (id INT PRIMARY KEY, ref INT,
  CONSTRAINT a FOREIGN KEY (ref) REFERENCES parents (code) ON DELETE CASCADE,
  CONSTRAINT b FOREIGN KEY (ref) REFERENCES parents (id) ON DELETE SET NULL);
INSERT INTO parents VALUES (1, 1);
INSERT INTO kids VALUES (1, 1);
CREATE TABLE blanks (n INT DEFAULT 4);
CREATE TABLE items (id INT PRIMARY KEY, n INT DEFAULT 4);
CREATE TABLE counts (id INT PRIMARY KEY, n INT, label TEXT);
CREATE TRIGGER counting AFTER INSERT ON items FOR EACH ROW UPDATE counts SET n = n + 1;
INSERT INTO counts VALUES (1, 0, 'kept');
INSERT INTO items VALUES (1, 1);
CREATE TABLE doubled (id INT PRIMARY KEY, n INT, twice INT AS (n * 2));
CREATE TABLE halved (id INT PRIMARY KEY, half INT AS (id DIV 2));
INSERT INTO doubled (id, n) VALUES (1, 1);
CREATE TABLE loops (a INT UNIQUE, b INT, FOREIGN KEY (b) REFERENCES loops (a) ON DELETE SET NULL);
INSERT INTO loops VALUES (1, 1);
-- stream
DELETE FROM loops;
DELETE FROM parents;
SET SESSION binlog_row_image = 'MINIMAL';
/*M! INSERT INTO blanks VALUES (), () */;
UPDATE doubled SET n = 2;
INSERT INTO halved (id) VALUES (4);
REPLACE INTO items (id) VALUES (1);
