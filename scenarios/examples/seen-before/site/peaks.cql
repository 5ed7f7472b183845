CREATE TABLE peaks (server VARCHAR, memory DOUBLE) KEEP 30 DAYS;
MASTER CLOCK(10 SECONDS) INSERT INTO peaks
  SELECT server, MAX(memory) FROM samples [RANGE 10 SECONDS] GROUP BY server;

REGISTER QUERY above_last_hour RSTREAM (
  SELECT a.server, AVG(a.memory) / AVG(b.memory) AS ratio
  FROM samples [RANGE 10 SECONDS SLIDE 10 SECONDS] AS a
  JOIN samples [RANGE 10 SECONDS SLIDE 10 SECONDS OFFSET 1 HOUR] AS b USING (server)
  GROUP BY a.server HAVING ratio > 1.2);
PUBLISH above_last_hour TO dashboard;
