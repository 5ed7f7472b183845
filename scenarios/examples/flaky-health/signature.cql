-- A server that is slow three times, then busy twice, and then down is about to fail for good.
-- Its health checks are flaky, so an exact pattern misses the failure of web2.
REGISTER STREAM health (time TIMESTAMP, server VARCHAR, state VARCHAR);

REGISTER QUERY failing RSTREAM (
  SELECT server, probability, errors, observed
  FROM likely_matches(health, symbol => state, per => server,
                      pattern => 'slow{3} busy{2} down', contiguous => TRUE, within => 10 MINUTES,
                      first_right => 0.9, stays_right => 0.9, turns_right => 0.7, at_least => 0.03) [NOW]);
