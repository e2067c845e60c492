import { writeFileSync } from 'node:fs';
import { DESCRIPTION_FILE } from '../routes/server.ts';
import { describeApi } from './description.ts';

// A step of the build.
writeFileSync(DESCRIPTION_FILE, describeApi());
