export default {
  title: "Kettles",
  base: new URL(process.env.SITE_URL).pathname,
  cleanUrls: true,
  ignoreDeadLinks: true,
  themeConfig: { sidebar: [{ text: "Home", link: "/" }, { text: "Boiling", link: "/guide/boiling" }] },
};
