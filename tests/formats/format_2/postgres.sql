SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA judgefetch;
CREATE FUNCTION judgefetch.json_each(doc text) RETURNS TABLE(key text, value text)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
            SELECT * FROM json_each_text(CASE WHEN doc LIKE '{%' THEN CAST(CASE WHEN strpos(doc, '\u') = 0 THEN doc ELSE regexp_replace(
    replace(doc, '\\', '\u005c'),
    '\\u0000|\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]..',
    '\\ufffd', 'g') END AS json) END)
            UNION ALL SELECT NULL, *
            FROM json_array_elements_text(CASE WHEN doc LIKE '[%' THEN CAST(CASE WHEN strpos(doc, '\u') = 0 THEN doc ELSE regexp_replace(
    replace(doc, '\\', '\u005c'),
    '\\u0000|\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]..',
    '\\ufffd', 'g') END AS json) END) $$;
CREATE FUNCTION judgefetch.json_extract(doc text, path text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT CAST(CASE WHEN strpos(doc, '\u') = 0 THEN doc ELSE regexp_replace(
    replace(doc, '\\', '\u005c'),
    '\\u0000|\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]..',
    '\\ufffd', 'g') END AS json) #>> string_to_array(substr(path, 3), '.') $$;
CREATE FUNCTION judgefetch.require_right_to_erase() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
            IF NOT pg_catalog.has_table_privilege('judgefetch.evidence', 'DELETE') THEN
                RAISE insufficient_privilege USING MESSAGE = 'this role may not erase';
            END IF;
            RETURN new;
        END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE judgefetch.evidence (
    hash text NOT NULL COLLATE pg_catalog."C",
    content bytea NOT NULL,
    size integer
);
ALTER TABLE ONLY judgefetch.evidence ALTER COLUMN content SET STATISTICS 0;
ALTER TABLE ONLY judgefetch.evidence ALTER COLUMN content SET STORAGE EXTERNAL;
CREATE TABLE judgefetch.format (
    version integer NOT NULL
);
CREATE TABLE judgefetch.records (
    seq bigint NOT NULL,
    at double precision NOT NULL,
    place bigint NOT NULL,
    chain integer NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    call text COLLATE pg_catalog."C",
    host text COLLATE pg_catalog."C",
    reason text COLLATE pg_catalog."C",
    facts text NOT NULL COLLATE pg_catalog."C",
    evidence text NOT NULL COLLATE pg_catalog."C",
    machine text COLLATE pg_catalog."C",
    link text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY judgefetch.records ALTER COLUMN host SET STATISTICS 0;
ALTER TABLE judgefetch.records ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME judgefetch.records_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO judgefetch.evidence VALUES ('6ea7d7f733cd3f2508c3f8c21d7423b6990b565f44e641509bf883ba3ab95a3f', '\x41626f757420726f772d6c6f76656c6163653a2068747470733a2f2f726f772d6c6f76656c6163652e696e76656e7465642e746573742f61', NULL);
INSERT INTO judgefetch.evidence VALUES ('7922a2c4cf10dc887d633296ae112cb3bcfec5ecdcb0133137e303c1115b38c7', '\x5b2268747470733a2f2f726f772d6c6f76656c6163652e696e76656e7465642e746573742f61225d', NULL);
INSERT INTO judgefetch.evidence VALUES ('7c7b427a65524386a29fb52bbcbfaaa3856332f645f17bb0b5f621bd67792514', '\x343731312e30', NULL);
INSERT INTO judgefetch.evidence VALUES ('9504fb3613224eb51a20f7807bd9793703b50c54a978cd2618f0fa22cb23f09f', '\x5b22686f73745f6e6f745f616c6c6f776564225d', NULL);
INSERT INTO judgefetch.evidence VALUES ('95e5e595b2d1a93490c3438e34202082867b4cb5e3a93dfa70923fea893d1aac', '\x68747470733a2f2f726f772d6c6f76656c6163652e696e76656e7465642e746573742f61', NULL);
INSERT INTO judgefetch.evidence VALUES ('7167fa966906b7499d1240e818a7106516d994da12466d8d93ddbdc02a4b4c7b', '\x74686520616c6c6f776c69737420697320656d70747920616e6420616c6c6f7773206e6f7468696e673b2061646420726f772d6c6f76656c6163652e696e76656e7465642e7465737420746f2074686520616c6c6f776c697374', NULL);
INSERT INTO judgefetch.evidence VALUES ('44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a', '\x7b7d', NULL);
INSERT INTO judgefetch.evidence VALUES ('6cbbea1cab04645a267e8712fc3923ad0a8a0976776e8b88c744341703554558', '\x7b226d6f64656c223a20226a756467652d31222c202273797374656d223a2022726f772d6c6f76656c616365227d', NULL);
INSERT INTO judgefetch.evidence VALUES ('392a5bcbd71a7db2cfb9796c633326f7fba6730bdb0c801d3b0fd30886821000', '\x686f70706572', NULL);
INSERT INTO judgefetch.evidence VALUES ('e7a1f080161efb89cce7e0499d8b7b146509fd085dedd7ffbe13881049e58259', '\x5b2268747470733a2f2f726f772d686f707065722e696e76656e7465642e746573742f61225d', NULL);
INSERT INTO judgefetch.evidence VALUES ('ed99199ba9c16a99bb02a2394e0ca502bb11b8f894acee19b73b6c14e63cfc56', '\x41626f757420726f772d686f707065723a2068747470733a2f2f726f772d686f707065722e696e76656e7465642e746573742f61', NULL);
INSERT INTO judgefetch.evidence VALUES ('f0361b33c4398ae731d3e11ade1affabd874da6c12085325678c5c950e2e6866', '\x68747470733a2f2f726f772d686f707065722e696e76656e7465642e746573742f61', NULL);
INSERT INTO judgefetch.evidence VALUES ('cc804b7f2d56751bcd30bcc9056b5b205df5f034d89be531577c160110716d55', '\x74686520616c6c6f776c69737420697320656d70747920616e6420616c6c6f7773206e6f7468696e673b2061646420726f772d686f707065722e696e76656e7465642e7465737420746f2074686520616c6c6f776c697374', NULL);
INSERT INTO judgefetch.evidence VALUES ('99f2d8e7a60fc24ff10dfc78c461b2a260152a135537a13f5e2d7b22003d778b', '\x7b226d6f64656c223a20226a756467652d31222c202273797374656d223a2022726f772d686f70706572227d', NULL);
INSERT INTO judgefetch.format VALUES (2);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (1, 1798585425.6914856, 1, 1, 'call_1a2c40b9f15ccbdd94c99e626', 'call', 'call_1a2c40b9f15ccbdd94c99e626', NULL, NULL, '{"case_id": "row-lovelace", "slot": null, "own_budget": false, "version": "0.1.0", "policy_hash": "d1ed5c0313758d863c7f5c4ba05b9da0e2764ed22cfa48e37bb96d1ff7bd5b15", "allowlist_hash": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", "open_web": false, "allow_cited": false, "nonce": "291f675dc0f1430782aa3588226dbef1", "max_fetches": 3, "max_text_bytes": 200000}', '{"answer": "6ea7d7f733cd3f2508c3f8c21d7423b6990b565f44e641509bf883ba3ab95a3f", "citations": "7922a2c4cf10dc887d633296ae112cb3bcfec5ecdcb0133137e303c1115b38c7", "verdicts": "9504fb3613224eb51a20f7807bd9793703b50c54a978cd2618f0fa22cb23f09f", "subject": "7c7b427a65524386a29fb52bbcbfaaa3856332f645f17bb0b5f621bd67792514"}', 'runner-1', '54658531b77249ed6371348d1e5a27ee6579f52d0cf7d9685302df38dcb17f45');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (2, 1798585425.69249, 2, 1, 'url_1a2c40b9f1551cee27a67ee03', 'citation', 'call_1a2c40b9f15ccbdd94c99e626', 'row-lovelace.invented.test', 'host_not_allowed', '{}', '{"url": "95e5e595b2d1a93490c3438e34202082867b4cb5e3a93dfa70923fea893d1aac"}', 'runner-1', '13bb93e17fba82a7e9c35481fcb7e0cd9e4dfce311b9d9628464d49562f238c0');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (3, 1798585425.6943343, 3, 1, 'att_1a2c40b9f1d749204a2e8d5e2', 'attempt', 'call_1a2c40b9f15ccbdd94c99e626', 'row-lovelace.invented.test', NULL, '{"n": 1, "over_budget": false}', '{"url": "95e5e595b2d1a93490c3438e34202082867b4cb5e3a93dfa70923fea893d1aac"}', 'runner-1', 'cb18b59f56fd3c8d0a3b33ca9414e6c20cbc70dde44f21fe553b2180f6ce83cc');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (4, 1798585425.6950698, 4, 1, 'att_1a2c40b9f1d749204a2e8d5e2', 'outcome', 'call_1a2c40b9f15ccbdd94c99e626', 'row-lovelace.invented.test', 'host_not_allowed', '{"ms": 1.1}', '{"hint": "7167fa966906b7499d1240e818a7106516d994da12466d8d93ddbdc02a4b4c7b"}', 'runner-1', '86de00b9e05955dd03d5ad6c1c4b6488363b625ccd0f7e90a1d1cdb8adf310f4');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (5, 1798585425.6958683, 5, 1, 'mod_1a2c40b9f1ffb5c9a1405c4a6', 'model', 'call_1a2c40b9f15ccbdd94c99e626', NULL, NULL, '{"model_sent": "judge-1", "model_served": null, "request_id": null, "response_id": null, "tool_versions": [], "container_id": null, "usage": {"input_tokens": null, "output_tokens": null, "cached_input_tokens": null}}', '{"request": "6cbbea1cab04645a267e8712fc3923ad0a8a0976776e8b88c744341703554558", "response": "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"}', 'runner-1', '29e9a7416070f0d833c7419ecdec0eb0206a2ed9c6c17d73b230be72248d904f');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (6, 1798585425.696549, 6, 1, 'call_1a2c40b9f15ccbdd94c99e626', 'end', 'call_1a2c40b9f15ccbdd94c99e626', NULL, NULL, '{}', '{}', 'runner-1', 'f892b092dec2513f059014cc5ca7879a0f123421cfeebea98a11e32f3dc24067');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (7, 1798585425.6975682, 7, 1, 'call_1a2c40b9f20d1c7d76e1cc2bc', 'call', 'call_1a2c40b9f20d1c7d76e1cc2bc', NULL, NULL, '{"case_id": "row-hopper", "slot": null, "own_budget": false, "version": "0.1.0", "policy_hash": "d1ed5c0313758d863c7f5c4ba05b9da0e2764ed22cfa48e37bb96d1ff7bd5b15", "allowlist_hash": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", "open_web": false, "allow_cited": false, "nonce": "ddc70744fb2b652884d9dacac7fb2522", "max_fetches": 3, "max_text_bytes": 200000}', '{"answer": "ed99199ba9c16a99bb02a2394e0ca502bb11b8f894acee19b73b6c14e63cfc56", "citations": "e7a1f080161efb89cce7e0499d8b7b146509fd085dedd7ffbe13881049e58259", "verdicts": "9504fb3613224eb51a20f7807bd9793703b50c54a978cd2618f0fa22cb23f09f", "subject": "392a5bcbd71a7db2cfb9796c633326f7fba6730bdb0c801d3b0fd30886821000"}', 'runner-1', '492542c95a773150f5114743818fbd9dd4c2333b437afc611f4c69c69f9c9c0a');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (8, 1798585425.6979609, 8, 1, 'url_1a2c40b9f218c405d5fb00af1', 'citation', 'call_1a2c40b9f20d1c7d76e1cc2bc', 'row-hopper.invented.test', 'host_not_allowed', '{}', '{"url": "f0361b33c4398ae731d3e11ade1affabd874da6c12085325678c5c950e2e6866"}', 'runner-1', 'd5858d3bc1633ae045c767ba810abc76f19ecf4d8105bd7502dc1bc34143951f');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (9, 1798585425.6987956, 9, 1, 'att_1a2c40b9f22d400f80b594ae1', 'attempt', 'call_1a2c40b9f20d1c7d76e1cc2bc', 'row-hopper.invented.test', NULL, '{"n": 1, "over_budget": false}', '{"url": "f0361b33c4398ae731d3e11ade1affabd874da6c12085325678c5c950e2e6866"}', 'runner-1', '55763028c00aff027eb933978460c8d6b8a230930bba5e9c0c3b539eef58823a');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (10, 1798585425.699229, 10, 1, 'att_1a2c40b9f22d400f80b594ae1', 'outcome', 'call_1a2c40b9f20d1c7d76e1cc2bc', 'row-hopper.invented.test', 'host_not_allowed', '{"ms": 0.72}', '{"hint": "cc804b7f2d56751bcd30bcc9056b5b205df5f034d89be531577c160110716d55"}', 'runner-1', '80391021e0bc62462842b63b2cfa1a5f5248d3988127516862a34b0ad26f93ff');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (11, 1798585425.699693, 11, 1, 'mod_1a2c40b9f23e3102f06b713a4', 'model', 'call_1a2c40b9f20d1c7d76e1cc2bc', NULL, NULL, '{"model_sent": "judge-1", "model_served": null, "request_id": null, "response_id": null, "tool_versions": [], "container_id": null, "usage": {"input_tokens": null, "output_tokens": null, "cached_input_tokens": null}}', '{"request": "99f2d8e7a60fc24ff10dfc78c461b2a260152a135537a13f5e2d7b22003d778b", "response": "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"}', 'runner-1', '7c2826ab82bb7db607f34786486f470103293c04786722d9f60e4e73506ffb31');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (12, 1798585425.7001321, 12, 1, 'call_1a2c40b9f20d1c7d76e1cc2bc', 'end', 'call_1a2c40b9f20d1c7d76e1cc2bc', NULL, NULL, '{}', '{}', 'runner-1', '6b5fd2f6db432746c23d71cfc129461920094d10ee61306c18efa187d7c79962');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (13, 1798585425.7007833, 13, 1, 'call_1a2c40b9f24dd9e0f2b45f480', 'call', 'call_1a2c40b9f24dd9e0f2b45f480', NULL, NULL, '{"case_id": "row-turing", "slot": null, "own_budget": false, "version": "0.1.0", "policy_hash": "d1ed5c0313758d863c7f5c4ba05b9da0e2764ed22cfa48e37bb96d1ff7bd5b15", "allowlist_hash": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", "open_web": false, "allow_cited": false, "nonce": "01c79a7b8f0cd0a1d110f4562868b354", "max_fetches": 3, "max_text_bytes": 200000}', '{"answer": "900c777fa968b7121500c8702fdc937082d4c5cdf43d33e179102e23b7b0ffe9", "citations": "ed56ebfb5024d21067bb849bd761912ab97f16814ea96c668ca82d4c7b7eae7a", "verdicts": "9504fb3613224eb51a20f7807bd9793703b50c54a978cd2618f0fa22cb23f09f", "subject": "c84e9bbecb4337cc165699ab194ac5daf827a186a9677eaa4d1915ef55c15861"}', 'runner-1', 'f3dd5ce5ae9b1a0c30bd0db2cb20777383cd433c784a31c707fba1b52a3626da');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (17, 1798585425.7025342, 17, 1, 'mod_1a2c40b9f2666be0c4579e000', 'model', 'call_1a2c40b9f24dd9e0f2b45f480', NULL, NULL, '{"model_sent": "judge-1", "model_served": null, "request_id": null, "response_id": null, "tool_versions": [], "container_id": null, "usage": {"input_tokens": null, "output_tokens": null, "cached_input_tokens": null}}', '{"request": "456c30f3096c3a29a5b0c404d4aaa393b22e7b01b9d816afb87181abb30935fe", "response": "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"}', 'runner-1', '66a3ce16135e1fae99148ab6da8e4a0e983a850cd25ca04645529d5d497d527b');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (18, 1798585425.7029326, 18, 1, 'call_1a2c40b9f24dd9e0f2b45f480', 'end', 'call_1a2c40b9f24dd9e0f2b45f480', NULL, NULL, '{}', '{}', 'runner-1', '4eeeec4985eca785ed0a9dba0adb4524801898b7753841eb5e5830459f7dea50');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (19, 1798585425.7325907, 19, 1, 'call_1a2c40b9f24dd9e0f2b45f480', 'erased', 'call_1a2c40b9f24dd9e0f2b45f480', NULL, NULL, '{"erasure": "era_1a2c40b9f41de33342e1d81f9"}', '{}', 'runner-1', 'be303a2a4dd37ec180f4d4ba0ca2be25f414b1ec361ad16d3d37d1c26d286b3a');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (15, 1798585425.7016895, 15, 1, 'att_1a2c40b9f25b7ac52974f7a78', 'attempt', 'call_1a2c40b9f24dd9e0f2b45f480', '#b03d9618f4d5ed86f2edd12b0c94f9fa8f7b49d9c07a3351b72fb9388cde3fb7', NULL, '{"n": 1, "over_budget": false}', '{"url": "3df8b5c99116734bf90454988fbfccb2c6b02154a24f65e94ab9c3a73f82ad3e"}', 'runner-1', '5d2c49d67f17c7d912bd96a094251c07142b65369cb1d8a3822c057d18a9a856');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (14, 1798585425.7009933, 14, 1, 'url_1a2c40b9f24e69815598ecb87', 'citation', 'call_1a2c40b9f24dd9e0f2b45f480', '#b03d9618f4d5ed86f2edd12b0c94f9fa8f7b49d9c07a3351b72fb9388cde3fb7', 'host_not_allowed', '{}', '{"url": "3df8b5c99116734bf90454988fbfccb2c6b02154a24f65e94ab9c3a73f82ad3e"}', 'runner-1', '2d1059a7f52f6deb005dd2868ae70f332c63cbb634a5f3b495a2d05169f2fae3');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (16, 1798585425.70211, 16, 1, 'att_1a2c40b9f25b7ac52974f7a78', 'outcome', 'call_1a2c40b9f24dd9e0f2b45f480', '#b03d9618f4d5ed86f2edd12b0c94f9fa8f7b49d9c07a3351b72fb9388cde3fb7', 'host_not_allowed', '{"ms": 0.68}', '{"hint": "06f26962795c18480d05f9ac72fbebdee8242e8ee4a9b8e70c0dcc6cbc9b1d87"}', 'runner-1', '7ae80d21d2690b848c22db8df57d2e7eed507953703edad9a4911b9ae8c600cd');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (20, 1798585425.7454429, 20, 1, 'era_1a2c40b9f41de33342e1d81f9', 'erasure', NULL, NULL, NULL, '{"by": "subject", "calls": 1, "other_records": 0, "already_erased": 0, "evidence_removed": 6, "evidence_shared": 2, "cassettes": []}', '{}', 'runner-1', 'c84edd6f37ef376ad55d64198321e91b6cb3c32bbc67a694e3488bd855fef922');
SELECT pg_catalog.setval('judgefetch.records_seq_seq', 20, true);
ALTER TABLE ONLY judgefetch.evidence
    ADD CONSTRAINT evidence_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY judgefetch.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (seq);
CREATE INDEX calls_by_case ON judgefetch.records USING btree (substr(judgefetch.json_extract(facts, '$.case_id'::text), 1, 200)) WHERE (kind = 'call'::text);
CREATE INDEX records_by_call ON judgefetch.records USING btree (call, kind, seq);
CREATE UNIQUE INDEX records_by_chain ON judgefetch.records USING btree (chain, place);
CREATE UNIQUE INDEX records_by_id ON judgefetch.records USING btree (id, kind);
CREATE INDEX records_by_time ON judgefetch.records USING btree (at) WHERE ((kind = 'call'::text) OR (kind = 'attempt'::text));
CREATE INDEX refusals_by_time ON judgefetch.records USING btree (at) WHERE (reason IS NOT NULL);
CREATE INDEX relayed_by_time ON judgefetch.records USING btree (at) WHERE (facts ~~ '%"sidecar_attempt"%'::text);
CREATE TRIGGER erasing BEFORE INSERT ON judgefetch.records FOR EACH ROW WHEN ((new.kind = ANY (ARRAY['erased'::text, 'erasure'::text]))) EXECUTE FUNCTION judgefetch.require_right_to_erase();
