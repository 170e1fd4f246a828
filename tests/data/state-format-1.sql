BEGIN TRANSACTION;
CREATE TABLE documents (name TEXT PRIMARY KEY, json TEXT NOT NULL, at REAL NOT NULL);
INSERT INTO "documents" VALUES('searched|/tmp/drill0naluysk/home/.claude','1798892653.6344998',1.7988926536348750591e+09);
INSERT INTO "documents" VALUES('ledger','{"_":"Ledger","usage":{"/tmp/drill0naluysk/home/.claude|five_hour":{"_":"Reading","percent":0,"resets_at":1798910684,"at":1798892684.5807545,"source":"statusline"},"/tmp/drill0naluysk/home/.claude|seven_day":{"_":"Reading","percent":31,"resets_at":1799292651,"at":1798892684.5807545,"source":"statusline"}},"trend":{"/tmp/drill0naluysk/home/.claude|five_hour":[[1798892684.5807545,0]],"/tmp/drill0naluysk/home/.claude|seven_day":[[1798892653.9235709,31]]},"marks":{"/tmp/drill0naluysk/home/.claude|hard|five_hour|3652432b-9afd-4955-946f-7172bded503b":1798892661},"runs":{},"plan":null,"dismissed":{"_":"Moment","at":0,"usage":{}},"armed":{"_":"Moment","at":0,"usage":{}},"disarmed_at":0.0}',1.79889268910655641554e+09);
CREATE TABLE events (id INTEGER PRIMARY KEY, at REAL NOT NULL, host TEXT NOT NULL,
    project TEXT NOT NULL, session TEXT NOT NULL, kind TEXT NOT NULL, reason TEXT NOT NULL);
INSERT INTO "events" VALUES(1,1.79889265392643737787e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','brake','usage is 97% of the 5-hour limit, at or over the hard threshold of 95%');
INSERT INTO "events" VALUES(2,1.79889265395085954672e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','handoff','saved /tmp/drill0naluysk/demo/.claude/handoffs/2027-01-02-122413-report-3652432b.md');
INSERT INTO "events" VALUES(3,1.79889265632956528665e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','pause','The brake holds all tool calls, as usage is 97% of the 5-hour limit. They go on at 12:24pm');
INSERT INTO "events" VALUES(4,1.79889266615802597996e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','resumed','The brake is released, and the held tool calls go on');
INSERT INTO "events" VALUES(5,1.79889266771681571007e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','idle','The conversation is idle. Unless you return, Claude writes a handoff at 12:24pm');
INSERT INTO "events" VALUES(6,1.79889267071655035014e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','idle handoff','asking Claude for a handoff');
INSERT INTO "events" VALUES(7,1.79889267102836298943e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','handoff','saved /tmp/drill0naluysk/demo/.claude/handoffs/2027-01-02-122431-idle-3652432b.md');
INSERT INTO "events" VALUES(8,1.79889267224967956543e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','stop','Stopped by the 5-hour limit. Resuming at 12:24pm');
INSERT INTO "events" VALUES(9,1.79889268424180436131e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','resume','sent the resume text after the 5-hour limit');
INSERT INTO "events" VALUES(10,1.7988926842833139896e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','resumed','Work goes on after the 5-hour limit');
INSERT INTO "events" VALUES(11,1.79889268638446259496e+09,'laptop','demo','3652432b-9afd-4955-946f-7172bded503b','finished','Claude has finished the resumed job');
CREATE TABLE handoffs (path TEXT PRIMARY KEY, project TEXT NOT NULL, session TEXT NOT NULL,
    at REAL NOT NULL, digest TEXT NOT NULL, offered INTEGER NOT NULL DEFAULT 0);
INSERT INTO "handoffs" VALUES('/tmp/drill0naluysk/demo/.claude/handoffs/2027-01-02-122413-report-3652432b.md','/tmp/drill0naluysk/demo','3652432b-9afd-4955-946f-7172bded503b',1.79889265395048904413e+09,'662:0bb3ae7a',0);
INSERT INTO "handoffs" VALUES('/tmp/drill0naluysk/demo/.claude/handoffs/2027-01-02-122431-idle-3652432b.md','/tmp/drill0naluysk/demo','3652432b-9afd-4955-946f-7172bded503b',1.79889267102809858323e+09,'104:f6789b01',0);
CREATE TABLE responses (account TEXT NOT NULL, id TEXT NOT NULL, at REAL NOT NULL,
    tokens INTEGER NOT NULL, cache_reads INTEGER NOT NULL, PRIMARY KEY (account, id)) WITHOUT ROWID;
INSERT INTO "responses" VALUES('/tmp/drill0naluysk/home/.claude','msg_1798892653585960857',1798892653.589,1000,30000);
CREATE TABLE totals (account TEXT NOT NULL, slot INTEGER NOT NULL, tokens INTEGER NOT NULL,
    cache_reads INTEGER NOT NULL, PRIMARY KEY (account, slot)) WITHOUT ROWID;
INSERT INTO "totals" VALUES('/tmp/drill0naluysk/home/.claude',179889265,1000,30000);
CREATE TABLE transcripts (path TEXT PRIMARY KEY, account TEXT NOT NULL, inode TEXT NOT NULL,
    position INTEGER NOT NULL, changed_at REAL NOT NULL, behind INTEGER NOT NULL);
INSERT INTO "transcripts" VALUES('/tmp/drill0naluysk/home/.claude/projects/-tmp-drill0naluysk-demo/3652432b-9afd-4955-946f-7172bded503b.jsonl','/tmp/drill0naluysk/home/.claude','2433432',98641,1798892653.66173,0);
CREATE INDEX transcripts_by_time ON transcripts (account, behind, changed_at);
CREATE INDEX responses_by_time ON responses (account, at);
CREATE TRIGGER response_added AFTER INSERT ON responses BEGIN
    INSERT INTO totals VALUES (new.account, CAST(new.at / 10 AS INTEGER), new.tokens, new.cache_reads)
    ON CONFLICT (account, slot) DO UPDATE
    SET tokens = tokens + new.tokens, cache_reads = cache_reads + new.cache_reads;
END;
CREATE TRIGGER response_grew AFTER UPDATE ON responses BEGIN
    UPDATE totals SET tokens = tokens + new.tokens - old.tokens
    WHERE account = new.account AND slot = CAST(new.at / 10 AS INTEGER);
END;
COMMIT;
PRAGMA user_version = 1;
