import mail from '@sendgrid/mail';

mail.setApiKey('SG.fake-key');
await mail.send({ from: 'shop@example.com', to: 'buyer@example.com', subject: 'Refund', text: 'Refunded.' });
