BEGIN TRANSACTION;
CREATE TABLE documents (name TEXT PRIMARY KEY, json TEXT NOT NULL, at REAL NOT NULL);
INSERT INTO "documents" VALUES('searched|/tmp/drillfc1ud6us/home/.claude','1798890137.9432087',1.79889013794350600245e+09);
INSERT INTO "documents" VALUES('ledger','{"_":"Ledger","usage":{"/tmp/drillfc1ud6us/home/.claude|five_hour":{"_":"Reading","percent":0,"resets_at":1798908167,"at":1798890167.5647068,"source":"statusline"},"/tmp/drillfc1ud6us/home/.claude|seven_day":{"_":"Reading","percent":31,"resets_at":1799290136,"at":1798890167.5647068,"source":"statusline"}},"trend":{"/tmp/drillfc1ud6us/home/.claude|five_hour":[[1798890167.5647068,0]],"/tmp/drillfc1ud6us/home/.claude|seven_day":[[1798890138.239976,31]]},"marks":{"/tmp/drillfc1ud6us/home/.claude|hard|five_hour|9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b":1798890144},"runs":{},"plan":null,"dismissed":{"_":"Moment","at":0,"usage":{}},"armed":{"_":"Moment","at":0,"usage":{}},"disarmed_at":0.0}',1.79889017208979868885e+09);
CREATE TABLE events (id INTEGER PRIMARY KEY, at REAL NOT NULL, host TEXT NOT NULL,
    project TEXT NOT NULL, session TEXT NOT NULL, kind TEXT NOT NULL, reason TEXT NOT NULL);
INSERT INTO "events" VALUES(1,1.79889013824101305009e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','brake','usage is 97% of the 5-hour limit, at or over the hard threshold of 95%');
INSERT INTO "events" VALUES(2,1.79889013824641609195e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','handoff','saved /tmp/drillfc1ud6us/demo/.claude/handoffs/2027-01-02-114218-report-9ea3e6b7.md');
INSERT INTO "events" VALUES(3,1.79889014050352787966e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','pause','The brake holds all tool calls, as usage is 97% of the 5-hour limit. They go on at 11:42am');
INSERT INTO "events" VALUES(4,1.79889014934203505515e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','resumed','The brake is released, and the held tool calls go on');
INSERT INTO "events" VALUES(5,1.79889015081043767926e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','idle','The conversation is idle. Unless you return, Claude writes a handoff at 11:42am');
INSERT INTO "events" VALUES(6,1.79889015381135678288e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','idle handoff','asking Claude for a handoff');
INSERT INTO "events" VALUES(7,1.79889015406148028378e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','handoff','saved /tmp/drillfc1ud6us/demo/.claude/handoffs/2027-01-02-114234-idle-9ea3e6b7.md');
INSERT INTO "events" VALUES(8,1.79889015524158263209e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','stop','Stopped by the 5-hour limit. Resuming at 11:42am');
INSERT INTO "events" VALUES(9,1.79889016723672580714e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','resume','sent the resume text after the 5-hour limit');
INSERT INTO "events" VALUES(10,1.79889016726616859432e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','resumed','Work goes on after the 5-hour limit');
INSERT INTO "events" VALUES(11,1.79889016929210925101e+09,'laptop','demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b','finished','Claude has finished the resumed job');
CREATE TABLE handoffs (path TEXT PRIMARY KEY, project TEXT NOT NULL, session TEXT NOT NULL,
    at REAL NOT NULL, digest TEXT NOT NULL, offered INTEGER NOT NULL DEFAULT 0);
INSERT INTO "handoffs" VALUES('/tmp/drillfc1ud6us/demo/.claude/handoffs/2027-01-02-114218-report-9ea3e6b7.md','/tmp/drillfc1ud6us/demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b',1.79889013824620985987e+09,'662:690cb7fe',0);
INSERT INTO "handoffs" VALUES('/tmp/drillfc1ud6us/demo/.claude/handoffs/2027-01-02-114234-idle-9ea3e6b7.md','/tmp/drillfc1ud6us/demo','9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b',1.79889015406130170818e+09,'104:f6789b01',0);
CREATE TABLE responses (account TEXT NOT NULL, id TEXT NOT NULL, at REAL NOT NULL,
    tokens INTEGER NOT NULL, cache_reads INTEGER NOT NULL, PRIMARY KEY (account, id)) WITHOUT ROWID;
CREATE TABLE transcripts (path TEXT PRIMARY KEY, account TEXT NOT NULL, inode TEXT NOT NULL,
    position INTEGER NOT NULL, changed_at REAL NOT NULL, behind INTEGER NOT NULL);
INSERT INTO "transcripts" VALUES('/tmp/drillfc1ud6us/home/.claude/projects/-tmp-drillfc1ud6us-demo/9ea3e6b7-f7a6-42a6-8c21-a6e093f4349b.jsonl','/tmp/drillfc1ud6us/home/.claude','2228996',669,1.79889013794668269161e+09,0);
CREATE INDEX responses_by_time ON responses (account, at, tokens, cache_reads);
COMMIT;
PRAGMA user_version = 1;
