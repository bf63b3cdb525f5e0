-- about: a foreign key action changing what a virtual column is computed from, which no event shows
-- servers: mysql5.7 mysql8.0 mysql8.4 mysql9
-- may read the tables again
CREATE TABLE owners (id INT PRIMARY KEY);
CREATE TABLE pets (id INT PRIMARY KEY, owner INT, tag INT AS (owner * 10) VIRTUAL, FOREIGN KEY (owner) REFERENCES owners (id) ON UPDATE CASCADE);
INSERT INTO owners VALUES (1);
INSERT INTO pets (id, owner) VALUES (1, 1);
-- stream
UPDATE owners SET id = 2;
