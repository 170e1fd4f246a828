BEGIN TRANSACTION;
CREATE TABLE documents (name TEXT PRIMARY KEY, json TEXT NOT NULL, at REAL NOT NULL);
INSERT INTO "documents" VALUES('searched|/tmp/drille29a5xc1/home/.claude','1798891692.4230113',1.7988916924234061241e+09);
INSERT INTO "documents" VALUES('ledger','{"_":"Ledger","usage":{"/tmp/drille29a5xc1/home/.claude|five_hour":{"_":"Reading","percent":0,"resets_at":1798909721,"at":1798891721.5855935,"source":"statusline"},"/tmp/drille29a5xc1/home/.claude|seven_day":{"_":"Reading","percent":31,"resets_at":1799291690,"at":1798891721.5855935,"source":"statusline"}},"trend":{"/tmp/drille29a5xc1/home/.claude|five_hour":[[1798891721.5855935,0]],"/tmp/drille29a5xc1/home/.claude|seven_day":[[1798891692.7257524,31]]},"marks":{"/tmp/drille29a5xc1/home/.claude|hard|five_hour|3cf0257e-8ce6-4f24-a19c-12e6fd55b519":1798891698},"runs":{},"plan":null,"dismissed":{"_":"Moment","at":0,"usage":{}},"armed":{"_":"Moment","at":0,"usage":{}},"disarmed_at":0.0}',1798891726.0869);
CREATE TABLE events (id INTEGER PRIMARY KEY, at REAL NOT NULL, host TEXT NOT NULL,
    project TEXT NOT NULL, session TEXT NOT NULL, kind TEXT NOT NULL, reason TEXT NOT NULL);
INSERT INTO "events" VALUES(1,1.79889169272768878939e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','brake','usage is 97% of the 5-hour limit, at or over the hard threshold of 95%');
INSERT INTO "events" VALUES(2,1.79889169274017739295e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','handoff','saved /tmp/drille29a5xc1/demo/.claude/handoffs/2027-01-02-120812-report-3cf0257e.md');
INSERT INTO "events" VALUES(3,1.79889169502130770676e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','pause','The brake holds all tool calls, as usage is 97% of the 5-hour limit. They go on at 12:08pm');
INSERT INTO "events" VALUES(4,1.79889170300163912775e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','resumed','The brake is released, and the held tool calls go on');
INSERT INTO "events" VALUES(5,1.79889170449266266827e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','idle','The conversation is idle. Unless you return, Claude writes a handoff at 12:08pm');
INSERT INTO "events" VALUES(6,1.79889170749274778359e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','idle handoff','asking Claude for a handoff');
INSERT INTO "events" VALUES(7,1.79889170775798606875e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','handoff','saved /tmp/drille29a5xc1/demo/.claude/handoffs/2027-01-02-120827-idle-3cf0257e.md');
INSERT INTO "events" VALUES(8,1.79889170892578315738e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','stop','Stopped by the 5-hour limit. Resuming at 12:08pm');
INSERT INTO "events" VALUES(9,1.79889172123940944674e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','resume','sent the resume text after the 5-hour limit');
INSERT INTO "events" VALUES(10,1.79889172128932094572e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','resumed','Work goes on after the 5-hour limit');
INSERT INTO "events" VALUES(11,1.79889172350141763687e+09,'laptop','demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519','finished','Claude has finished the resumed job');
CREATE TABLE handoffs (path TEXT PRIMARY KEY, project TEXT NOT NULL, session TEXT NOT NULL,
    at REAL NOT NULL, digest TEXT NOT NULL, offered INTEGER NOT NULL DEFAULT 0);
INSERT INTO "handoffs" VALUES('/tmp/drille29a5xc1/demo/.claude/handoffs/2027-01-02-120812-report-3cf0257e.md','/tmp/drille29a5xc1/demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519',1.79889169273983311647e+09,'662:47953923',0);
INSERT INTO "handoffs" VALUES('/tmp/drille29a5xc1/demo/.claude/handoffs/2027-01-02-120827-idle-3cf0257e.md','/tmp/drille29a5xc1/demo','3cf0257e-8ce6-4f24-a19c-12e6fd55b519',1.79889170775768804551e+09,'104:f6789b01',0);
CREATE TABLE responses (account TEXT NOT NULL, id TEXT NOT NULL, at REAL NOT NULL,
    tokens INTEGER NOT NULL, cache_reads INTEGER NOT NULL, PRIMARY KEY (account, id)) WITHOUT ROWID;
CREATE TABLE totals (account TEXT NOT NULL, slot INTEGER NOT NULL, tokens INTEGER NOT NULL,
    cache_reads INTEGER NOT NULL, PRIMARY KEY (account, slot)) WITHOUT ROWID;
CREATE TABLE transcripts (path TEXT PRIMARY KEY, account TEXT NOT NULL, inode TEXT NOT NULL,
    position INTEGER NOT NULL, changed_at REAL NOT NULL, behind INTEGER NOT NULL);
INSERT INTO "transcripts" VALUES('/tmp/drille29a5xc1/home/.claude/projects/-tmp-drille29a5xc1-demo/3cf0257e-8ce6-4f24-a19c-12e6fd55b519.jsonl','/tmp/drille29a5xc1/home/.claude','2187630',669,1.79889169243060970311e+09,0);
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
