-- The vendor may see outages and what led to them, but not when we patch: a drain and then a reboot gives that away.
REGISTER STREAM events (time TIMESTAMP, source VARCHAR, id VARCHAR);

REGISTER QUERY vendor_feed RSTREAM (
  SELECT source, id
  FROM suppress(events, type => id, per => source, within => 30 MINUTES,
                public => 'SLOW DOWN UP = 20; DRAINED JOINED = 5',
                private => 'DRAINED DOWN; DRAINED UP') [NOW]);
