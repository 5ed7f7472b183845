import type { Calendar } from '../../../knowledge/calendar/calendar.js';
import { calibrate, newCalibration, type Calibration } from './calibration.js';
import { newErrorRecord, recordError, type ErrorRecord } from './error-record.js';
import {
  believedLoad,
  followLoad,
  forecastLoad,
  learnOutcome,
  learnShape,
  newLoadModel,
  restartLevels,
  type LoadModel,
  type Prediction,
} from './load-model.js';
import { phaseOf } from './seasons.js';
import type { Outlook } from './server-count.js';

/** All that is learned of one service's load. Steps are counted from 1970. */
export interface Forecaster {
  readonly stepMs: number;
  readonly model: LoadModel;
  readonly errors: ErrorRecord;
  readonly calibration: Calibration;
  /** The latest predictions, oldest first, and the step that each is for. */
  readonly predictions: Prediction[];
  readonly dueSteps: number[];
  lastStep: number;
}

export interface StepContext {
  readonly calendar: Calendar;
  readonly bootMs: number;
  /** How long a server must be idle for before stopping it saves anything. */
  readonly breakEvenMs: number;
  readonly objective: number;
  readonly capacityPerServer: number | null;
  /** `announced` load teaches nothing of the usual shape, and `interpolated` load nothing else. */
  readonly origin: 'measured' | 'announced' | 'interpolated';
}

const LONGEST_LEAD_STEPS = 120;
/** After a longer gap the recent levels say nothing of the present. */
const LONGEST_BRIDGED_STEPS = 10;
const OUTCOMES_BEFORE_TRUST = 120;

export const newForecaster = (stepMs: number, load: number): Forecaster => ({
  stepMs,
  model: newLoadModel(load),
  errors: newErrorRecord(),
  calibration: newCalibration(),
  predictions: [],
  dueSteps: [],
  lastStep: -Infinity,
});

/** A server chosen after this step is powered in the next, and serves a boot later. */
const stepsUntilServing = (ms: number, stepMs: number): number =>
  Math.min(LONGEST_LEAD_STEPS, Math.ceil(ms / stepMs) + 1);

export const isTrained = ({ errors }: Forecaster): boolean => errors.count >= OUTCOMES_BEFORE_TRUST;

export const outlookOf = ({ errors, predictions }: Forecaster, capacityPerServer: number): Outlook => ({
  errors,
  forecasts: predictions,
  capacityPerServer,
});

/** Takes the peak load of one finished step, learns from the forecast that was made for it, and makes the next. */
export function takeStep(forecaster: Forecaster, step: number, reported: number, context: StepContext): void {
  const { model, errors, predictions, dueSteps, stepMs } = forecaster;
  const { calendar, origin, capacityPerServer } = context;
  if (step <= forecaster.lastStep) return;
  const load = believedLoad(model, reported);
  if (step - forecaster.lastStep > LONGEST_BRIDGED_STEPS) {
    restartLevels(model, load);
    predictions.length = dueSteps.length = 0;
  }
  forecaster.lastStep = step;

  const now = phaseOf(calendar, step * stepMs);
  const made = predictions[dueSteps.lastIndexOf(step)];
  if (made && origin === 'interpolated') learnShape(model, made, load, now);
  else if (made) {
    learnOutcome(model, made, load, origin === 'measured' ? now : undefined);
    if (origin === 'measured') recordError(errors, made, load);
  }

  followLoad(model, load);
  const lead = stepsUntilServing(context.bootMs, stepMs);
  predictions.push(forecastLoad(model, now, phaseOf(calendar, (step + lead) * stepMs)));
  dueSteps.push(step + lead);
  const remembered = Math.max(lead, stepsUntilServing(context.breakEvenMs, stepMs));
  while (predictions.length > remembered) {
    predictions.shift();
    dueSteps.shift();
  }

  if (origin === 'measured' && capacityPerServer !== null) {
    calibrate(forecaster.calibration, outlookOf(forecaster, capacityPerServer), load, context.objective, lead);
  }
}
