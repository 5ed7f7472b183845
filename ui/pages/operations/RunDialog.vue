<script setup lang="ts">
import { reactive, ref, shallowRef, watch } from 'vue';
import { useRouter } from 'vue-router';
import type { OperationView, RunResult } from '../../../app/api/types.js';
import FormDialog from '../../components/FormDialog.vue';
import NoticeBar from '../../components/NoticeBar.vue';
import { messageOf, path, post } from '../../lib/api.js';
import { planLink } from '../../lib/links.js';
import { may } from '../../lib/session.js';
import PlanGuards from '../plans/PlanGuards.vue';
import PlanImpact from '../plans/PlanImpact.vue';
import PlanSteps from '../plans/PlanSteps.vue';

/** A run is offered only once its dry run has been shown, with the same parameters. */
const props = defineProps<{ operation: OperationView }>();
const router = useRouter();
const values = reactive(
  Object.fromEntries(Object.entries(props.operation.parameters).map(([name, one]) => [name, one.default ?? ''])),
);
const result = shallowRef<RunResult>();
const error = ref<string>();
watch(values, () => (result.value = undefined));

const ask = (verb: string): Promise<RunResult> =>
  post(path`/operations/${props.operation.name}/${verb}`, { parameters: values });

async function dryRun(): Promise<void> {
  const asked = JSON.stringify(values);
  error.value = undefined;
  const answer = await ask('dry-run').catch((failure) => void (error.value = messageOf(failure)));
  if (asked === JSON.stringify(values)) result.value = answer;
}

async function run(): Promise<void> {
  const { plan, reasons } = await ask('run');
  if (!plan) throw new Error(`There is nothing to do. ${reasons.join(' ')}`);
  await router.push(planLink(plan.id));
}

if (Object.values(values).every(Boolean)) void dryRun();

const consequences: Record<string, string> = {
  'awaiting-approval': 'Its plan would wait for approval.',
  running: 'Its plan needs no approval, and would run at once.',
  blocked: 'A guard would block its plan.',
  shadow: 'In shadow mode, its plan would change nothing.',
};
</script>

<template>
  <FormDialog
    :title="`Dry run of ${operation.name}`"
    :confirm="result?.plan && operation.runsByHand && may('operator') ? 'Run now' : undefined"
    :action="result?.plan ? run : undefined"
    wide
  >
    <div v-if="Object.keys(values).length > 0" class="row fields">
      <label v-for="(parameter, name) in operation.parameters" :key="name" class="field grow">
        {{ name }} ({{ parameter.description ?? parameter.type }})
        <select v-if="parameter.choices" v-model="values[name]">
          <option v-for="choice in parameter.choices" :key="choice">{{ choice }}</option>
        </select>
        <input v-else v-model="values[name]" @keydown.enter.prevent="dryRun" />
      </label>
      <button type="button" class="button" @click="dryRun">Dry run</button>
    </div>
    <NoticeBar v-if="error" tone="bad">{{ error }}</NoticeBar>
    <template v-if="result">
      <NoticeBar v-if="result.plan"
        ><strong>{{ result.plan.summary }}</strong> {{ consequences[result.plan.state] }} Nothing has been
        changed.</NoticeBar
      >
      <NoticeBar v-else tone="plain"><strong>It would do nothing now.</strong></NoticeBar>
      <ul class="bullets">
        <li v-for="(reason, index) in result.reasons" :key="index">{{ reason }}</li>
      </ul>
      <div v-if="result.plan" class="halves">
        <PlanSteps :steps="result.plan.steps" />
        <div class="stack">
          <PlanImpact :impact="result.plan.impact" />
          <PlanGuards :guards="result.plan.guards" />
        </div>
      </div>
    </template>
  </FormDialog>
</template>

<style scoped>
.halves {
  gap: 16px 40px;
}
</style>
