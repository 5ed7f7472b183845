<script setup lang="ts">
import type { ClusterView } from '../../../app/api/types.js';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import StatTile from '../../components/StatTile.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { useLive } from '../../lib/live.js';
import { number, seconds, shown, some, words } from '../../lib/quantities.js';

const cluster = useLive<ClusterView>('/cluster');
const tones = { ready: 'good', 'not-ready': 'warn', lost: 'bad' };
</script>

<template>
  <PageHeader title="Nodes" about="Where Headroom itself runs, and how far its analysis has read." />
  <WhenLoaded v-slot="{ data }" :live="cluster">
    <div class="tiles">
      <StatTile
        label="Nodes ready"
        :value="`${data.nodes.filter(({ state }) => state === 'ready').length} of ${data.nodes.length}`"
      />
      <StatTile label="Store" :value="data.store === 'sqlite' ? 'SQLite' : 'PostgreSQL'" />
      <StatTile label="Stream log" :value="data.log === 'nats' ? 'JetStream' : 'In the store'" />
    </div>
    <PanelCard title="Nodes" flush>
      <ul class="rows">
        <li v-for="node in data.nodes" :key="node.name" class="entry">
          <div class="row">
            <h3>{{ node.name }}</h3>
            <span class="badge" :data-tone="tones[node.state]">{{ words(node.state) }}</span>
            <span v-if="node.folder_revision !== data.revision" class="badge" data-tone="warn"
              >Its folder holds another site</span
            >
          </div>
          <p v-for="fault in node.faults" :key="fault">{{ fault }}</p>
          <div class="row muted small">
            <span>{{ node.roles.join(', ') }}</span>
            <span>Started <TimeStamp :time="node.started" /></span>
            <span v-if="node.state === 'lost'">Last seen <TimeStamp :time="node.seen" /></span>
            <span>Site revision {{ node.revision }}</span>
          </div>
        </li>
      </ul>
    </PanelCard>
    <PanelCard title="Partitions" about="Each analyses some of the services" flush>
      <table>
        <thead>
          <tr>
            <th>Partition</th>
            <th>Node</th>
            <th class="wide-only">Services</th>
            <th class="number wide-only">Servers</th>
            <th class="number">Lag</th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="one in data.partitions" :key="one.partition">
            <td class="name">{{ one.partition }}</td>
            <td>
              <template v-if="one.node">{{ one.node }}</template>
              <span v-else class="badge" data-tone="bad">No node</span>
            </td>
            <td class="wide-only">{{ some(one.services) }}</td>
            <td class="number wide-only">{{ number(one.servers) }}</td>
            <td class="number">{{ shown(one.lag_seconds, seconds) }}</td>
          </tr>
        </tbody>
      </table>
    </PanelCard>
  </WhenLoaded>
</template>
