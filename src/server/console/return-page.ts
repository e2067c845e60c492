/** The console's page to which a sign-in provider sends people back. */
export const RETURN_PAGE = '/signed-in';
