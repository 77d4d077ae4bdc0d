// Solara adds this file to its page. It loads the figures' code, by paths that follow the page's own port.
document.write(
  '<script src="/plotly/plotly.min.js"></scr' + 'ipt><script src="/figures/figure.js"></scr' + 'ipt>',
  '<link rel="stylesheet" href="/figures/figure.css">',
);
theme.variant = "auto"; // light or dark, as the system is. Set on the server, this breaks Solara 1.58's page.
