/** The most that one record may take once unzipped: a line, a JSON document or a protobuf file. */
export const MAX_RECORD_BYTES = 64 * 1024 * 1024;
export const MAX_BATCH_EVENTS = 1000;
