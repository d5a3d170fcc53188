import { inspectState } from 'flyball';
import { messageOf } from '../format';
import { snapshotOfInspection, snapshotOfReport } from '../run/saved';
import type { Report, Snapshot } from '../run/snapshot';
import { isRecord, readReport } from './read-report';

export type SavedRun = { name: string; report: Report; snapshot: Snapshot };

const MAX_MEGABYTES = 50;

/** The values in a file of JSON or of JSON Lines, each with the words that point to it. */
function valuesIn(text: string): [place: string, value: unknown][] {
  try {
    const value = JSON.parse(text);
    return Array.isArray(value) ? value.map((item, index) => [`item ${index + 1}`, item]) : [['', value]];
  } catch (whole) {
    const values: [string, unknown][] = [];
    for (const [index, line] of text.split('\n').entries()) {
      try {
        if (line.trim()) values.push([`line ${index + 1}`, JSON.parse(line)]);
      } catch {
        throw new Error(
          values.length ? `Line ${index + 1} is not JSON.` : `It is not JSON in UTF-8 (${messageOf(whole)}).`,
        );
      }
    }
    return values;
  }
}

async function snapshotOf(value: unknown): Promise<Snapshot> {
  // `JSON.stringify(state.toString())` is an easy slip.
  if (typeof value === 'string') return snapshotOfInspection(await inspectState(value));
  const isState = isRecord(value) && ['format', 'records', '$schemaVersion'].some((key) => key in value);
  if (isState) return snapshotOfInspection(await inspectState(JSON.stringify(value)));
  return snapshotOfReport(readReport(value));
}

/** Reads the states and reports in a file. One that cannot be read refuses the file, so no figure is silently off. */
export async function readRuns(file: File): Promise<SavedRun[]> {
  if (file.size > MAX_MEGABYTES * 1e6) throw new Error(`It is over ${MAX_MEGABYTES} MB. Split it into several files.`);
  const runs: SavedRun[] = [];
  for (const [place, value] of valuesIn(await file.text())) {
    const snapshot = await snapshotOf(value).catch((error) => {
      throw place ? new Error(`At ${place}: ${messageOf(error)}`) : error;
    });
    runs.push({ name: place ? `${file.name}, ${place}` : file.name, report: snapshot.report as Report, snapshot });
  }
  if (!runs.length) throw new Error('It is empty.');
  return runs;
}
