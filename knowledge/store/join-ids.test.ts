import { emptyStore } from '../../testing/store.js';
import { joinIdsContract } from './join-ids-contract.fixture.js';

joinIdsContract(async () => (await emptyStore()).db);
