-- Columns of narrow and unusual types, and statements that a reader of dumps can trip over.
CREATE TYPE illness AS ENUM ('asthma', 'gout');
CREATE DOMAIN short_mail AS varchar(20);
CREATE TABLE people (
    id serial PRIMARY KEY, first_name varchar(5), "Last Name" char(10), email short_mail UNIQUE, ssn char(11), birth_date date,
    phone int, diagnosis illness, blood_type text CHECK (blood_type IN ('A+', 'O-')), friends text[], numbers int[], extra jsonb,
    ip inet, mac macaddr, device_id uuid, photo bytea, place point, notes text, waited interval, words tsvector, doc xml,
    greeting text GENERATED ALWAYS AS ('Hi ' || first_name) STORED
);
CREATE TABLE purchases (id bigint GENERATED ALWAYS AS IDENTITY, buyer varchar(80), person int REFERENCES people);
CREATE TABLE returns (why text) INHERITS (purchases);
CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS $$ BEGIN INSERT INTO purchases (buyer) VALUES ('x;y'); RETURN 1; END $$;
CREATE FUNCTION g() RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END;
INSERT INTO people VALUES
    (1, 'Maria', 'O''Brien', 'maria.obrien@shop.vn', '536-22-8145', '1985-03-12', 2147480134, 'asthma', 'A+', '{"Xochi Oduya",NULL}',
     '{2100000123,NULL}', '{"nick": "Zebby"}', '84.212.77.19', '3c:22:fb:9a:10:4e', '6f1c2a34-9b7d-4e21-8c55-0a1b2c3d4e5f',
     '\x89504e470d0a1a0a00', '(39.7392,-104.9903)', E'Call Oduya;\n\tC:\\x\\\n\\.\nINSERT INTO t VALUES (''a'');', '3 days', 'Oduya',
     '<a><b>Oduya</b></a>', DEFAULT),
    (2, 'Ann', 'Li', 'al@ab.de', NULL, 'infinity', 2000000001, 'gout', 'O-', '{}', NULL, '"Oduya"', '2001:4860::8888/64', NULL, NULL,
     '\x', NULL, '', NULL, NULL, NULL, DEFAULT);
INSERT INTO purchases (buyer, person) VALUES ('maria.obrien@shop.vn', 1);
INSERT INTO returns VALUES (9, 'al@ab.de', 2, 'Moved away with her husband, Mr Oduya');
