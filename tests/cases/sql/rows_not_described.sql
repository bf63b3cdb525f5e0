-- about: cascades whose outcome depends on InnoDB's order, and partial images that hide a REPLACE or a count of rows
-- servers: mysql8.4 mariadb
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
-- stream
DELETE FROM parents;
SET SESSION binlog_row_image = 'MINIMAL';
/*M! INSERT INTO blanks VALUES (), () */;
REPLACE INTO items (id) VALUES (1);
