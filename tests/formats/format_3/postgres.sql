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
ALTER TABLE ONLY judgefetch.evidence ALTER COLUMN hash SET STATISTICS 0;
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
    link text NOT NULL COLLATE pg_catalog."C",
    salt text COLLATE pg_catalog."C",
    seal text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY judgefetch.records ALTER COLUMN host SET STATISTICS 0;
ALTER TABLE ONLY judgefetch.records ALTER COLUMN facts SET STATISTICS 0;
ALTER TABLE ONLY judgefetch.records ALTER COLUMN evidence SET STATISTICS 0;
ALTER TABLE ONLY judgefetch.records ALTER COLUMN salt SET STATISTICS 0;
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
INSERT INTO judgefetch.format VALUES (3);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (7, 1798585427.9433331, 1, 2, 'cpt_1a2c40ba7e751c3d22c259114', 'checkpoint', NULL, NULL, NULL, '{"head": "c3d7782f9850602c33f90885963fb0ff920cc343f07eea9a6794e388780dab35", "tips": {"1": [6, "5c16809e7e7b1630810f9d78dc313acab5933c5cf5669b9474813a460a8a17ea"]}, "until": 1798585427.8787165}', '{}', 'runner-1', '326349cac3dbcdfab08f357cacb80758781eabbcbfdc1b61728b7395bde8e0be', 'e4e5d29433f36df83c26af41dc9b3be9', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (8, 1798585427.9545383, 2, 2, 'era_1a2c40ba7df6f819b267b00f6', 'erasure', NULL, NULL, NULL, '{"by": "age", "calls": 1, "other_records": 0, "already_erased": 0, "records_removed": 6, "evidence_removed": 8, "evidence_shared": 0}', '{}', 'runner-1', 'aa787a8ae6eff65ef144968e73ed510ff484c9d3dfd3db1e16011bfd79e3c396', '55ea5b7d225b1cd7940570a22db67ab9', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (9, 1798585427.9846966, 3, 2, 'era_1a2c40ba7df6f819b267b00f6', 'closed', NULL, NULL, NULL, '{}', '{}', 'runner-1', '92671680225f00d10331b76dff355bc0c26fad53c5b1adcb39d69ce9d8beab4e', '49318a30e2422f3d1d3da7d6946c8fbe', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (10, 1798585427.9895465, 7, 1, 'call_1a2c40ba8135f7b294eba48cc', 'call', 'call_1a2c40ba8135f7b294eba48cc', NULL, NULL, '{"case_id": "row-lovelace", "slot": null, "own_budget": false, "version": "0.1.0", "policy_hash": "d1ed5c0313758d863c7f5c4ba05b9da0e2764ed22cfa48e37bb96d1ff7bd5b15", "allowlist_hash": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", "open_web": false, "allow_cited": false, "nonce": "111c1e3bc9fe899f5aeae7694f9464e2", "max_fetches": 3, "max_text_bytes": 200000}', '{"answer": "6ea7d7f733cd3f2508c3f8c21d7423b6990b565f44e641509bf883ba3ab95a3f", "citations": "7922a2c4cf10dc887d633296ae112cb3bcfec5ecdcb0133137e303c1115b38c7", "verdicts": "9504fb3613224eb51a20f7807bd9793703b50c54a978cd2618f0fa22cb23f09f", "subject": "7c7b427a65524386a29fb52bbcbfaaa3856332f645f17bb0b5f621bd67792514"}', 'runner-1', 'b33e145bcf4e948d0d3ed0bd5872d4a5bdfcf419f2a99abf986bc4edfdb7cb1f', '18ed1573900fa389ec781e2c865df154', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (11, 1798585427.9902003, 8, 1, 'url_1a2c40ba8146c8d73cf66ec42', 'citation', 'call_1a2c40ba8135f7b294eba48cc', 'row-lovelace.invented.test', 'host_not_allowed', '{}', '{"url": "95e5e595b2d1a93490c3438e34202082867b4cb5e3a93dfa70923fea893d1aac"}', 'runner-1', '39755c818ddc1dfd23e0d724af8d19dbd6abad67d93d463c18ea8fddeb68bb35', '6c3f87d388cad0fdf980b229b2484670', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (12, 1798585427.99275, 9, 1, 'att_1a2c40ba817d6e518398c1c84', 'attempt', 'call_1a2c40ba8135f7b294eba48cc', 'row-lovelace.invented.test', NULL, '{"n": 1, "over_budget": false}', '{"url": "95e5e595b2d1a93490c3438e34202082867b4cb5e3a93dfa70923fea893d1aac"}', 'runner-1', 'de9152338b5bdd85db6a9ad65de51d59004858930b80e0cdcdc50d4963c6454b', '6e835639e3f28a947d5e6c0ab2ac9e11', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (13, 1798585427.9933286, 10, 1, 'att_1a2c40ba817d6e518398c1c84', 'outcome', 'call_1a2c40ba8135f7b294eba48cc', 'row-lovelace.invented.test', 'host_not_allowed', '{"ms": 1.29}', '{"hint": "7167fa966906b7499d1240e818a7106516d994da12466d8d93ddbdc02a4b4c7b"}', 'runner-1', '9b944fa317ffb68af1181f31700415beb4a54e21d591b9776f5de1f58be1b245', '534830c61d1dad49fc9621d86b84463b', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (14, 1798585427.9940681, 11, 1, 'mod_1a2c40ba819ba347c3ae7b5eb', 'model', 'call_1a2c40ba8135f7b294eba48cc', NULL, NULL, '{"model_sent": "judge-1", "model_served": null, "request_id": null, "response_id": null, "tool_versions": [], "container_id": null, "usage": {"input_tokens": null, "output_tokens": null, "cached_input_tokens": null}}', '{"request": "6cbbea1cab04645a267e8712fc3923ad0a8a0976776e8b88c744341703554558", "response": "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"}', 'runner-1', '5cdf30819c9accbaf12a227373041f3b18e35256a315a23a8e44cf4f9933fe2d', '1a7100345d408f7669e528a7c03fc3c3', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (15, 1798585427.9949775, 12, 1, 'call_1a2c40ba8135f7b294eba48cc', 'end', 'call_1a2c40ba8135f7b294eba48cc', NULL, NULL, '{}', '{}', 'runner-1', 'a0014e6c190bd42d14f197c4f7637968a2195efc2d7fc6a49c5ada0a21310ad5', '0b1f2608532f2a46f958b89efdadf1db', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (16, 1798585427.9958673, 13, 1, 'call_1a2c40ba81b00f17fdbbce05a', 'call', 'call_1a2c40ba81b00f17fdbbce05a', NULL, NULL, '{"case_id": "row-hopper", "slot": null, "own_budget": false, "version": "0.1.0", "policy_hash": "d1ed5c0313758d863c7f5c4ba05b9da0e2764ed22cfa48e37bb96d1ff7bd5b15", "allowlist_hash": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", "open_web": false, "allow_cited": false, "nonce": "3d9e39c64ccbea1533593564a9d5a61a", "max_fetches": 3, "max_text_bytes": 200000}', '{"answer": "ed99199ba9c16a99bb02a2394e0ca502bb11b8f894acee19b73b6c14e63cfc56", "citations": "e7a1f080161efb89cce7e0499d8b7b146509fd085dedd7ffbe13881049e58259", "verdicts": "9504fb3613224eb51a20f7807bd9793703b50c54a978cd2618f0fa22cb23f09f", "subject": "392a5bcbd71a7db2cfb9796c633326f7fba6730bdb0c801d3b0fd30886821000"}', 'runner-1', '90fdc7ad7b32001cfbd78d2cb65417705f48b58e0910fdb92bef9c8989eff877', 'ee34071a03d7ec9ca28fa6ba8543ce76', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (17, 1798585427.9961877, 14, 1, 'url_1a2c40ba81b69e632c88e06fb', 'citation', 'call_1a2c40ba81b00f17fdbbce05a', 'row-hopper.invented.test', 'host_not_allowed', '{}', '{"url": "f0361b33c4398ae731d3e11ade1affabd874da6c12085325678c5c950e2e6866"}', 'runner-1', '8db4cda839b44e5a4280753fd477b19af19fbc07cc90c6a7afee8d47878280db', '6e867d9ecabb621661e969b2616b09c5', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (18, 1798585427.9974504, 15, 1, 'att_1a2c40ba81c4f86d799429306', 'attempt', 'call_1a2c40ba81b00f17fdbbce05a', 'row-hopper.invented.test', NULL, '{"n": 1, "over_budget": false}', '{"url": "f0361b33c4398ae731d3e11ade1affabd874da6c12085325678c5c950e2e6866"}', 'runner-1', '61102e757178e4939a73ef92ebaff0b5f861e296d4d2d4f1883e0a5fc2452ec0', '00ab59f83873b5ee208b5a470ab05ee7', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (19, 1798585427.9979246, 16, 1, 'att_1a2c40ba81c4f86d799429306', 'outcome', 'call_1a2c40ba81b00f17fdbbce05a', 'row-hopper.invented.test', 'host_not_allowed', '{"ms": 0.96}', '{"hint": "cc804b7f2d56751bcd30bcc9056b5b205df5f034d89be531577c160110716d55"}', 'runner-1', '2ad73080d5e7b16eba70bda2e3b575022ee01d3c59717742f91afde714288353', 'fedf38ee2c4845b815643409c4ef3b08', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (20, 1798585427.99854, 17, 1, 'mod_1a2c40ba81e775bb852faa42c', 'model', 'call_1a2c40ba81b00f17fdbbce05a', NULL, NULL, '{"model_sent": "judge-1", "model_served": null, "request_id": null, "response_id": null, "tool_versions": [], "container_id": null, "usage": {"input_tokens": null, "output_tokens": null, "cached_input_tokens": null}}', '{"request": "99f2d8e7a60fc24ff10dfc78c461b2a260152a135537a13f5e2d7b22003d778b", "response": "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"}', 'runner-1', 'c8249cd98dc7c752cc881d6bf10d14110ea6d49cef03223534bed6718a0d0681', 'f157e58c268c628f02c1900240f3e1fc', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (21, 1798585427.9993634, 18, 1, 'call_1a2c40ba81b00f17fdbbce05a', 'end', 'call_1a2c40ba81b00f17fdbbce05a', NULL, NULL, '{}', '{}', 'runner-1', '97f5f7d26985653f6da80179408958f46792fa84e046b7338580ab317918392b', '0fa55baf520ba420758b639f38f4f69e', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (27, 1798585428.004086, 24, 1, 'call_1a2c40ba81f1d498f2b0637d7', 'end', 'call_1a2c40ba81f1d498f2b0637d7', NULL, NULL, '{}', '{}', 'runner-1', 'ad9f20f150d7fb9ff283c3aafd281595c4e38c58f2d84fb00a405f6ecf21e947', 'cf04066ef1fc5981a794228040487f26', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (28, 1798585428.0396132, 25, 1, 'call_1a2c40ba81f1d498f2b0637d7', 'erased', 'call_1a2c40ba81f1d498f2b0637d7', NULL, NULL, '{"erasure": "era_1a2c40ba8432c254a0322f709"}', '{}', 'runner-1', 'e99265b2c50b89ac9bd74cfb6ec47cd76aef19bb6466d3f2e3331d155aa5e9dc', '52afe8551e561487b37f25b900c8f503', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (22, 1798585428.0002415, 19, 1, 'call_1a2c40ba81f1d498f2b0637d7', 'call', 'call_1a2c40ba81f1d498f2b0637d7', NULL, NULL, '{"slot": null, "own_budget": false, "version": "0.1.0", "policy_hash": "d1ed5c0313758d863c7f5c4ba05b9da0e2764ed22cfa48e37bb96d1ff7bd5b15", "allowlist_hash": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", "open_web": false, "allow_cited": false, "max_fetches": 3, "max_text_bytes": 200000}', '{"answer": "", "citations": "", "verdicts": "", "subject": ""}', 'runner-1', '786ab37d7860a410553a51650bab144541d1690946a0acbe6a2ed2b8f2a6d2a6', '19d935ae055d1f36526005a497689024', 'ba4065473226940d0ba3ba1c5f77be2697f0c60d59ee333aae673265c2ebf83b');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (23, 1798585428.0004997, 20, 1, 'url_1a2c40ba81fbdbce890231ec8', 'citation', 'call_1a2c40ba81f1d498f2b0637d7', '#', 'host_not_allowed', '{}', '{"url": ""}', 'runner-1', 'f0c62ee444cdc28c85802da7b00b023159ad83d3a880babbcadbbca2dc30d8d8', 'd58832cf23b1792c331a5e4e83b4ea0dcf28528a85a5916c9b5811d8f57b7bee', '2d70bc444b0a01eb23cbb940f7b0647ac04220eaf88694576900c0ad97ed422e');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (24, 1798585428.0019617, 21, 1, 'att_1a2c40ba821a2341a55a59625', 'attempt', 'call_1a2c40ba81f1d498f2b0637d7', '#', NULL, '{"n": 1, "over_budget": false}', '{"url": ""}', 'runner-1', '4a82c88a5991c9fc823a5fbfaa04d334f9be7f65e2c040706cdca5170b2d53fd', 'cf484d3e606b08fd6d68c71e46e5a52cf2b4d6826d0dad2bc022028aa57cf1b0', '9713cfcc1437e93a1d604153918742c79e907abd7b1d7fc1f35bc3b989afd291');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (25, 1798585428.0024428, 22, 1, 'att_1a2c40ba821a2341a55a59625', 'outcome', 'call_1a2c40ba81f1d498f2b0637d7', '#', 'host_not_allowed', '{"ms": 1.02}', '{"hint": ""}', 'runner-1', '6a9c5ce5a8456c99e306d00bf453c416136a1e572012c01afbef67e6420659cc', '72714beac17f4bc79b179c99d4e10a6372d9e0f50f0d3c7c688a87f813399220', '0b9f90b3e9a4a8475e117f38b286b5fa5610865f2e1927df426d666daf642129');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (26, 1798585428.0031419, 23, 1, 'mod_1a2c40ba82313641005101b51', 'model', 'call_1a2c40ba81f1d498f2b0637d7', NULL, NULL, '{"model_sent": "judge-1", "model_served": null, "request_id": null, "response_id": null, "tool_versions": [], "container_id": null, "usage": {"input_tokens": null, "output_tokens": null, "cached_input_tokens": null}}', '{"request": "", "response": ""}', 'runner-1', 'd9438fed61815cc1830e232ee45b19fb819e0c5f844abbb2494a2558386e4b95', '6a8f1f4f358223c317dc4a57f6a754b9', 'f2bb2a5e4ed1aa88861bc404ed7cde027c68c7367aeed03615f36e8837ca94a6');
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (29, 1798585428.0563076, 26, 1, 'era_1a2c40ba8432c254a0322f709', 'erasure', NULL, NULL, NULL, '{"by": "subject", "calls": 1, "other_records": 0, "already_erased": 0, "records_removed": 0, "evidence_removed": 6, "evidence_shared": 2, "calls_without_subject": 0, "attempts_without_subject": 0, "model_turns_without_subject": 0}', '{}', 'runner-1', 'f0f3b130a010cc5b209afd1ab65e6101f8324537297e3d7e7cfada234f9ffb66', '26270f9447025611d9f088fec82dfb3e', NULL);
INSERT INTO judgefetch.records OVERRIDING SYSTEM VALUE VALUES (30, 1798585428.0851605, 27, 1, 'era_1a2c40ba8432c254a0322f709', 'closed', NULL, NULL, NULL, '{}', '{}', 'runner-1', '5ea5804d4e4d122636ed31b0670308326c04528d443b73bd7874ee07132717ec', '33a06912e9ee7e63a62e8c5f3e357e56', NULL);
SELECT pg_catalog.setval('judgefetch.records_seq_seq', 30, true);
ALTER TABLE ONLY judgefetch.evidence
    ADD CONSTRAINT evidence_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY judgefetch.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (seq);
CREATE INDEX calls_by_case ON judgefetch.records USING btree (substr(judgefetch.json_extract(facts, '$.case_id'::text), 1, 200)) WHERE (kind = 'call'::text);
ALTER INDEX judgefetch.calls_by_case ALTER COLUMN 1 SET STATISTICS 0;
CREATE INDEX records_by_call ON judgefetch.records USING btree (call, kind, seq);
CREATE UNIQUE INDEX records_by_chain ON judgefetch.records USING btree (chain, place);
CREATE UNIQUE INDEX records_by_id ON judgefetch.records USING btree (id, kind);
CREATE INDEX records_by_time ON judgefetch.records USING btree (at) WHERE ((kind = 'call'::text) OR (kind = 'attempt'::text));
CREATE INDEX refusals_by_time ON judgefetch.records USING btree (at) WHERE (reason IS NOT NULL);
CREATE INDEX relayed_by_time ON judgefetch.records USING btree (at) WHERE (facts ~~ '%"sidecar_attempt"%'::text);
CREATE TRIGGER erasing BEFORE INSERT ON judgefetch.records FOR EACH ROW WHEN ((new.kind = ANY (ARRAY['erased'::text, 'erasure'::text, 'closed'::text, 'checkpoint'::text, 'restated'::text]))) EXECUTE FUNCTION judgefetch.require_right_to_erase();
