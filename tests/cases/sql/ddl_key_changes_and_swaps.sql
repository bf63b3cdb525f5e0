-- about: keys added, dropped and replaced, columns swapping names, and tables swapping names
-- servers: mysql5.7 mysql8.0 mysql8.4 mysql9 mariadb
CREATE TABLE a (id INT, x INT, y VARCHAR(5));
CREATE TABLE b (id INT PRIMARY KEY, other INT NOT NULL);
INSERT INTO a VALUES (1, 1, 'p'), (2, 2, 'q');
INSERT INTO b VALUES (1, 10), (2, 20);
-- stream
ALTER TABLE a ADD PRIMARY KEY (id);
UPDATE a SET x = 9 WHERE id = 1;
ALTER TABLE a CHANGE x y INT, CHANGE y x VARCHAR(50);
ALTER TABLE b DROP PRIMARY KEY, MODIFY id BIGINT NULL;
INSERT INTO b VALUES (1, 30), (NULL, 40);
DELETE FROM b WHERE other = 10;
ALTER TABLE b ADD PRIMARY KEY (other);
RENAME TABLE a TO t, b TO a, t TO b;
UPDATE a SET id = 7 WHERE other = 40;
INSERT INTO b VALUES (3, 3, 'long enough');
ALTER TABLE b DROP id, ADD flag BIT(3) NOT NULL DEFAULT b'101', ADD seen TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3), RENAME TO c;
DELETE FROM c WHERE y = 2;
