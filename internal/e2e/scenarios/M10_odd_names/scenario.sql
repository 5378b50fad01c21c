CREATE SCHEMA "My.Schema";
CREATE TABLE "My.Schema"."Order `Items` ""x"" it's ?" ("Key Id" int PRIMARY KEY, s int, "a.b" text, "a.c" int[], "a.d" int[], "back`tick\" text, "цена" numeric(5,2), _version int, _part text, "{p:String} $1 @x ?" int, v int);
ALTER TABLE "My.Schema"."Order `Items` ""x"" it's ?" REPLICA IDENTITY;
CREATE TABLE orders (id int PRIMARY KEY, "select" int, "ID" int);
CREATE TABLE orders_history (id int PRIMARY KEY);
INSERT INTO "My.Schema"."Order `Items` ""x"" it's ?" VALUES (1, 1, 'a', '{1}', '{1,2}', 'b', 1.5, 7, 'p', 3, 4);
INSERT INTO orders VALUES (1, 2, 3); INSERT INTO orders_history VALUES (5);
--! start
--! same
UPDATE "My.Schema"."Order `Items` ""x"" it's ?" SET s = 2, _part = 'q', "цена" = 'NaN';
UPDATE orders SET "ID" = 4; DELETE FROM orders_history;
--! same
ALTER TABLE "My.Schema"."Order `Items` ""x"" it's ?" RENAME "back`tick\" TO "it's ? `new`";
ALTER TABLE "My.Schema"."Order `Items` ""x"" it's ?" ALTER v SET NOT NULL;
--! same
--! loads 3
