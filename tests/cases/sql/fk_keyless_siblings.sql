-- about: a keyless child row escaping a cascade because its sibling's action has just changed it
-- servers: mysql8.4 mariadb
CREATE TABLE chains (id INT PRIMARY KEY);
CREATE TABLE links (id INT UNIQUE, chain INT, previous INT, FOREIGN KEY (chain) REFERENCES chains (id) ON DELETE CASCADE,
  FOREIGN KEY (previous) REFERENCES links (id) ON DELETE SET NULL);
INSERT INTO chains VALUES (1);
INSERT INTO links VALUES (1, 1, NULL), (2, 1, 1);
-- stream
DELETE FROM chains;
