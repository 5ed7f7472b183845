-- web1 ran out of memory at 09:10. Whose last five minutes look like its last five?
REGISTER STREAM samples (time TIMESTAMP, server VARCHAR, memory_gb DOUBLE);

REGISTER QUERY failure
  SELECT ARRAY(memory_gb) AS curve FROM samples [RANGE 5 MINUTES AT '2027-01-18T09:10Z'] WHERE server = 'web1';

REGISTER QUERY recent
  SELECT server, ARRAY(memory_gb) AS curve FROM samples [RANGE 5 MINUTES] GROUP BY server;

CREATE TABLE look_alikes (server VARCHAR, distance DOUBLE, now VARCHAR, failure VARCHAR);

MASTER CLOCK(1 MINUTE) INSERT INTO look_alikes
  SELECT r.server, ROUND(DIST(r.curve, f.curve), 2), r.curve, f.curve FROM recent AS r, failure AS f
  WHERE DIST(r.curve, f.curve) < 0.5 AND r.server <> 'web1';
