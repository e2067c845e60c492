import { createTransport } from 'nodemailer';

const auth = { user: 'fake-key', pass: 'fake-key' };
const mail = createTransport({ service: 'Postmark', requireTLS: true, auth });
await mail.sendMail({ from: 'shop@example.com', to: 'buyer@example.com', subject: 'Refund', text: 'Done.' });
