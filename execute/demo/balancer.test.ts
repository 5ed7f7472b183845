import { balancerContract } from '../contract.fixture.js';
import { driversIn, shopOf, standIn, target } from '../drivers.fixture.js';

balancerContract(async () => {
  const states = { '/servers/web1': 'joined', '/servers/web2': 'joined' };
  const { url } = await standIn((request) => {
    if (request.method === 'PUT') states[request.url] = JSON.parse(request.body).state;
    return [200, { state: states[request.url].replace('draining', 'drained'), active: 0 }];
  });
  return {
    drivers: driversIn('/', shopOf({ balancers: [{ driver: 'demo', url }] }, {}, 'web[1-2]')),
    server: target('web1'),
    other: target('web2'),
    isAdmitted: ({ name }) => states[`/servers/${name}`] === 'joined',
  };
});
