-- Runs once, when PostgreSQL's volume is new. engross makes its own tables.
\getenv password RECORDS_PASSWORD
CREATE ROLE engross LOGIN PASSWORD :'password';
CREATE DATABASE engross OWNER engross;
CREATE DATABASE temporal;
CREATE DATABASE temporal_visibility;
