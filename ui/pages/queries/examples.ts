export const examples = {
  'Busiest servers': `-- A relation: it holds a row for each server while the condition is true.
REGISTER QUERY busy
  SELECT server, AVG(cpu) AS cpu, MAX(transactions) AS transactions
  FROM samples [RANGE 5 MINUTES]
  GROUP BY server
  HAVING AVG(cpu) > 10;
`,
  'Cost against design': `-- "costs" is generated: each sample beside its design.
REGISTER QUERY dear
  SELECT service, AVG(cpu_cost) AS cost, MAX(cpu_design) AS design
  FROM costs [RANGE 5 MINUTES]
  GROUP BY service;
`,
  'Error messages': `-- A stream: it gives each row once, as it arrives.
REGISTER QUERY errors ISTREAM (
  SELECT source, id, text FROM messages [NOW] WHERE level = 'error');
`,
};
