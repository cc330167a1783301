BEGIN TRANSACTION;
CREATE TABLE items (/* trio-crawl items 1 */ id INTEGER PRIMARY KEY, item TEXT NOT NULL);
INSERT INTO "items" VALUES(1,'{"name": "=é, \"1\""}');
INSERT INTO "items" VALUES(2,'{"name": "Two"}');
COMMIT;
