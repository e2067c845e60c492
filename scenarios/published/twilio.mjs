import twilio from 'twilio';

const client = twilio(`AC${'0'.repeat(32)}`, 'fake-key');
await client.messages.create({ from: '+15005550006', to: '+15005550010', body: 'Refunded.' });
