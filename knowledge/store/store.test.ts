import { emptyStore } from '../../testing/store.js';
import { storeContract } from './store-contract.fixture.js';

storeContract(emptyStore);
