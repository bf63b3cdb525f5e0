-- What only the miner has read since: rows, a cascade, a schema change, and an XA transaction that stays prepared.
USE shop;
DELETE FROM customers WHERE id = 2;
DELETE FROM visits WHERE page = 'a' LIMIT 1;
ALTER TABLE orders ADD note VARCHAR(10) NOT NULL DEFAULT 'none';
INSERT INTO orders VALUES (2, 3, 5.50, '2025-06-07 08:09:10.011', 'gift');
UPDATE customers SET kind = 'old' WHERE id = 3;
XA START 'open';
INSERT INTO visits VALUES ('b', 1e300);
XA END 'open';
XA PREPARE 'open';
