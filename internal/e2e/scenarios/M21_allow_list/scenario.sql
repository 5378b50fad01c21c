CREATE TABLE t (id int PRIMARY KEY, a int, hidden text);
INSERT INTO t VALUES (1, 1, 'h');
--! start
--! wait
ALTER TABLE t ADD b int DEFAULT 2; UPDATE t SET a = 5;
--! wait
--! exit 0 status => column b was added, and stays out
ALTER TABLE t RENAME a TO renamed;
--! wait
--! compare t t hidden b
--! loads 1
--! stop
--! config wider.yaml
--! start
--! wait
--! compare t t hidden
--! config typo.yaml
--! exit 1 doctor --json => did you mean hidden?
