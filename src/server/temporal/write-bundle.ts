import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { BUNDLE_FILE } from './target.ts';

// The last step of the build.
const workflowsPath = join(dirname(BUNDLE_FILE), 'index.js');
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
writeFileSync(BUNDLE_FILE, code);
