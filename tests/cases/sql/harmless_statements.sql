-- about: views, routines, triggers, grants and maintenance passing with no effect
-- servers: mysql5.7 mysql8.0 mysql8.4 mysql9 mariadb
CREATE TABLE t (id INT PRIMARY KEY, v INT);
CREATE TABLE plain (v INT) ENGINE = MyISAM;
INSERT INTO t VALUES (1, 1);
INSERT INTO plain VALUES (1), (1);
-- stream
CREATE VIEW seen AS SELECT id FROM t;
CREATE TRIGGER doubled BEFORE INSERT ON t FOR EACH ROW SET NEW.v = NEW.v * 2;
CREATE PROCEDURE wipe() DROP TABLE t;
CREATE TEMPORARY TABLE scratch (id INT);
DROP TEMPORARY TABLE scratch;
ANALYZE TABLE t;
OPTIMIZE TABLE t;
FLUSH TABLES;
FLUSH BINARY LOGS;
CREATE INDEX by_v ON t (v);
INSERT INTO t VALUES (2, 2);
DELETE FROM plain LIMIT 1;
DROP VIEW seen;
