-- about: foreign key actions between ENUMs with other labels or between CHAR and VARCHAR, and keys that an engine ignores
-- servers: mysql8.4 mariadb
-- may read the tables again
CREATE TABLE states (s ENUM('a', 'b') PRIMARY KEY);
CREATE TABLE jobs (s ENUM('b', 'a'), FOREIGN KEY (s) REFERENCES states (s) ON UPDATE CASCADE);
CREATE TABLE codes (c CHAR(20) PRIMARY KEY) COLLATE utf8mb4_general_ci;
CREATE TABLE uses (c VARCHAR(20), FOREIGN KEY (c) REFERENCES codes (c) ON UPDATE CASCADE) COLLATE utf8mb4_general_ci;
CREATE TABLE homes (id INT PRIMARY KEY);
INSERT INTO states VALUES (1);
INSERT INTO jobs VALUES (1);
INSERT INTO codes VALUES ('a');
INSERT INTO uses VALUES ('a');
INSERT INTO homes VALUES (1);
-- stream
UPDATE states SET s = 'b';
UPDATE codes SET c = 'b';
SET SESSION default_storage_engine = MyISAM;
CREATE TABLE guests (home INT, FOREIGN KEY (home) REFERENCES homes (id) ON DELETE CASCADE);
INSERT INTO guests VALUES (1);
DELETE FROM homes;
CREATE TABLE void (v INT) /*!80000 ENGINE = BLACKHOLE */;
INSERT INTO void VALUES (1);
