-- All that takes an administrator: a role with CREATEROLE and CREATEDB that may add pgvector.
-- Run it with psql, with DATABASE_PASSWORD in the environment. A rerun makes what is missing, and
-- sets the password anew.
\set ON_ERROR_STOP on
\set password ''
\getenv password DATABASE_PASSWORD
SELECT :'password' = '' AS has_no_password \gset
\if :has_no_password
    DO $$ BEGIN RAISE 'Set DATABASE_PASSWORD to the password for the role fleetlore_app.'; END $$;
\endif

SELECT 'CREATE ROLE fleetlore_app LOGIN' WHERE to_regrole('fleetlore_app') IS NULL \gexec
ALTER ROLE fleetlore_app PASSWORD :'password';
-- Only a member can give a role a database. Having made the role is not enough.
SELECT format('GRANT fleetlore_app TO %I', current_user) \gexec

-- Statements and errors quote values. In log_min_messages, `log` ranks above `error`.
DO $$
DECLARE
    name text;
    value text;
BEGIN
    FOR name, value IN VALUES
        ('log_min_messages', 'log'),
        ('log_min_error_statement', 'panic'),
        ('log_error_verbosity', 'terse')
    LOOP
        BEGIN
            EXECUTE format('ALTER ROLE fleetlore_app SET %I = %L', name, value);
        EXCEPTION WHEN insufficient_privilege THEN
            IF current_setting(name) <> value THEN
                RAISE WARNING 'Set % to % for the server, or its log may quote memories.',
                    name, value;
            END IF;
        END;
    END LOOP;
END $$;

-- template1 may bring pgvector with it, but only template0 can be copied into another encoding.
SELECT format(
    'CREATE DATABASE fleetlore OWNER fleetlore_app ENCODING UTF8 TEMPLATE %I',
    coalesce(
        (SELECT datname FROM pg_database
         WHERE datname = 'template1' AND pg_encoding_to_char(encoding) = 'UTF8'),
        'template0'
    )
)
WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'fleetlore') \gexec

\connect fleetlore
CREATE EXTENSION IF NOT EXISTS vector;
