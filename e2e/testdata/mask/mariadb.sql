-- Columns of narrow and unusual types, and statements that a reader of dumps can trip over.
CREATE TABLE people (
    id int unsigned AUTO_INCREMENT PRIMARY KEY, first_name varchar(5) NOT NULL COMMENT 'it''s a, name', `key` varchar(20),
    email varchar(20) UNIQUE, ssn char(11), dob date, pin tinyint, phone int, religion enum('Sikh', 'n''a'), allergies set('nuts', 'milk', 'eggs'),
    photo blob, device_id uuid, ip inet6, place point, notes text, extra json, flag bit(1), twice int AS (pin * 2) VIRTUAL, KEY k (first_name)
);
CREATE TABLE purchases (id bigint PRIMARY KEY, buyer varchar(80), amount decimal(10, 2));
INSERT INTO people VALUES
    (1, 'Maria', 'Zeb "Q" O\'Oduya', 'maria.obrien@shop.vn', '536-22-8145', '1985-03-12', 127, 2147480134, 'Sikh', 'nuts,eggs',
     0x89504e4727005c0d0a1aff, '6f1c2a34-9b7d-4e21-8c55-0a1b2c3d4e5f', '2001:4860::8888', POINT(39.7392, -104.9903),
     'Call Oduya;\n 100% a\\b \'x\'); 😀 -- no', '{"nick": "Zebby\\""}', 1, DEFAULT),
    (2, 'Ann', NULL, 'al@ab.de', NULL, '0000-00-00', 101, 2000000001, 'n''a', '', NULL, NULL, NULL, NULL, '', NULL, 0, DEFAULT);
INSERT INTO purchases VALUES (1, 'al@ab.de', 9.5), (2, 'maria.obrien@shop.vn', -1300.75);
DELIMITER ;;
CREATE TRIGGER t BEFORE INSERT ON purchases FOR EACH ROW BEGIN IF NEW.amount > 1e6 THEN INSERT INTO people (first_name) VALUES ('x'); END IF; END;;
CREATE PROCEDURE p() BEGIN SELECT 'a;b'; UPDATE purchases SET amount = 1; END;;
DELIMITER ;
