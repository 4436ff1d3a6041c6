-- Run this once, in the database that will hold the ledger, as its owner with CREATEROLE or as a
-- superuser. Then give each role a password, and run `judgefetch ledger init` as the owner.

-- It makes and migrates the tables, and it alone can erase.
CREATE ROLE judgefetch_owner LOGIN;
-- For harnesses and sidecars. It can add records, and cannot change, delete or erase any.
CREATE ROLE judgefetch_writer LOGIN;
-- For log, show, alerts, report and check.
CREATE ROLE judgefetch_reader LOGIN;

-- An admin who is no superuser, as on a managed server, can act for the owner only as its member.
GRANT judgefetch_owner TO CURRENT_USER;

CREATE SCHEMA judgefetch AUTHORIZATION judgefetch_owner;
GRANT USAGE ON SCHEMA judgefetch TO judgefetch_writer, judgefetch_reader;
ALTER DEFAULT PRIVILEGES FOR ROLE judgefetch_owner IN SCHEMA judgefetch
    GRANT SELECT, INSERT ON TABLES TO judgefetch_writer;
ALTER DEFAULT PRIVILEGES FOR ROLE judgefetch_owner IN SCHEMA judgefetch
    GRANT SELECT ON TABLES TO judgefetch_reader;
