-- about: a write logged as a statement, reaching another table through a trigger
-- servers: mysql5.7 mysql8.0 mysql8.4 mysql9 mariadb
-- may read the tables again
CREATE TABLE prices (id INT PRIMARY KEY, amount INT);
CREATE TABLE audit (id INT, amount INT);
CREATE TRIGGER watch AFTER UPDATE ON prices FOR EACH ROW INSERT INTO audit VALUES (NEW.id, NEW.amount);
INSERT INTO prices VALUES (1, 10), (2, 20);
-- stream
SET SESSION binlog_format = 'STATEMENT';
UPDATE prices SET amount = amount + 1;
SET SESSION binlog_format = 'ROW';
INSERT INTO prices VALUES (3, 30);
