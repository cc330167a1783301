BEGIN TRANSACTION;
CREATE TABLE edges (key TEXT NOT NULL, targets TEXT NOT NULL);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, url TEXT, host TEXT NOT NULL, depth INTEGER NOT NULL,
    source TEXT NOT NULL, state TEXT NOT NULL, trip TEXT, rank INTEGER
);
INSERT INTO "entries" VALUES(1,'https://a.example/',NULL,'a.example',0,'["seed",null,null,0,null]','status:200',NULL,NULL);
INSERT INTO "entries" VALUES(2,'https://a.example/two',NULL,'a.example',1,'["link","https://a.example/","https://a.example/",0,"{\"method\": \"GET\"}"]','status:200',NULL,NULL);
INSERT INTO "entries" VALUES(3,'https://a.example/gone',NULL,'a.example',1,'["link","https://a.example/","https://a.example/",0,"{\"method\": \"GET\"}"]','status:404',NULL,NULL);
INSERT INTO "entries" VALUES(4,'https://a.example/busy',NULL,'a.example',1,'["link","https://a.example/","https://a.example/",0,"{\"method\": \"GET\"}"]','started','{"url":"https://a.example/busy","method":"GET","chain":[],"retries":1,"not_before":1800000004.567182,"reconnect":false,"status":429,"redirect":null,"key":null}',-2147483648);
INSERT INTO "entries" VALUES(5,'https://b.example/',NULL,'b.example',1,'["link","https://a.example/","https://a.example/",0,"{\"method\": \"GET\"}"]','skip:scope',NULL,NULL);
INSERT INTO "entries" VALUES(6,'https://a.example/buy POST 2c2c342bef126d5b6d01071621ef2997','https://a.example/buy','a.example',1,'["link","https://a.example/","https://a.example/",-1,"{\"callback\": \"receipt\", \"method\": \"POST\", \"headers\": {\"Content-Type\": \"application/x-www-form-urlencoded\"}, \"body\": \"bj0y\", \"meta\": {\"cart\": [\"\u00e9\"]}}"]','queued',NULL,1);
CREATE TABLE facts (fact TEXT NOT NULL);
INSERT INTO "facts" VALUES('seed a.example');
INSERT INTO "facts" VALUES('site a.example');
CREATE TABLE hosts (name TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "hosts" VALUES('a.example','{"paused_until":1800005004.0,"crawl_delays":{},"requests":5,"pages":4,"errors":0,"paused":5000.0,"waited":4.0,"problem":"parked: it asked for a pause of 5000 s, longer than max_wait"}');
CREATE TABLE items (id INTEGER PRIMARY KEY, item TEXT NOT NULL);
INSERT INTO "items" VALUES(1,'{"name": "=é, \"1\""}');
INSERT INTO "items" VALUES(2,'{"name": "Two"}');
CREATE TABLE totals (totals TEXT NOT NULL);
INSERT INTO "totals" VALUES('{"items":2,"counts":{"requests":5.0,"fetching":0.0,"waiting":4.0,"parsing":0.0,"store_writing":0.0,"retries":1.0},"cursors":{"async for":2},"settings":{"skip:scope":"4f53cda18c2baa0c","skip:excluded":"56546d2909af6040","skip:depth":"dc937b59892604f5","queued":"dc937b59892604f5","skip:max_pages_per_host":"dc937b59892604f5","skip:nofollow":"3cbc87c7681f34db","skip:robots":"ad75d3cdb287276a"}}');
CREATE INDEX queue ON entries (host, rank) WHERE rank IS NOT NULL;
CREATE INDEX outside ON entries (host) WHERE state = 'skip:scope';
CREATE INDEX edges_by_key ON edges (key);
COMMIT;
