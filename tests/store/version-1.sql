BEGIN TRANSACTION;
CREATE TABLE rec_tag_events (
	position INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id TEXT,
	user_id TEXT NOT NULL,
	item TEXT NOT NULL,
	microseconds BIGINT NOT NULL,
	kind TEXT NOT NULL,
	clicked BOOLEAN NOT NULL,
	impression TEXT NOT NULL,
	UNIQUE (id)
);
INSERT INTO "rec_tag_events" VALUES(1,'e1','u','A',1700000000000000,'buy',1,'');
INSERT INTO "rec_tag_events" VALUES(2,NULL,'u','B',1700000000000000,'',0,'i1');
CREATE TABLE rec_tag_items (
	item TEXT NOT NULL,
	fields JSON NOT NULL,
	added DOUBLE NOT NULL,
	posted DOUBLE,
	revision BIGINT NOT NULL,
	PRIMARY KEY (item)
);
INSERT INTO "rec_tag_items" VALUES('A','{"title": "Mug", "expires": null}',1700000000.0,NULL,2);
CREATE TABLE rec_tag_store (
	version INTEGER NOT NULL,
	writes BIGINT NOT NULL,
	settings JSON NOT NULL
);
INSERT INTO "rec_tag_store" VALUES(1,3,'{"clicks": ["buy"], "seen": "include"}');
CREATE INDEX rec_tag_histories ON rec_tag_events (user_id, microseconds, position, item, kind, clicked);
CREATE INDEX ix_rec_tag_items_revision ON rec_tag_items (revision);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('rec_tag_events',2);
COMMIT;
