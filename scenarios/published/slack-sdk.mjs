import { WebClient } from '@slack/web-api';

await new WebClient('fake-key').apiCall('chat.postMessage', { channel: 'C1', text: 'Refunded.' });
