-- What the source held at `binlogsync run --until-caught-up`.
CREATE DATABASE shop CHARACTER SET latin1 COLLATE latin1_bin;
USE shop;
CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(20) NOT NULL, kind ENUM('new', 'old') DEFAULT 'new', since DATE, KEY (name));
CREATE TABLE orders (id BIGINT UNSIGNED PRIMARY KEY, customer INT, total DECIMAL(8, 2), placed DATETIME(3),
  FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE);
CREATE TABLE visits (page TEXT, weight DOUBLE);
INSERT INTO customers VALUES (1, 'Ann', 'old', '2020-02-29'), (2, 'Bé', 'new', '0000-00-00'), (3, 'Cy', NULL, '2021-00-00');
INSERT INTO orders VALUES (1, 1, 9.99, '2024-01-02 03:04:05.678'), (18446744073709551615, 2, -1, NULL);
INSERT INTO visits VALUES ('a', 0.1), ('a', 0.1), (NULL, NULL);
