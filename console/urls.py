from django.contrib.auth.decorators import login_required
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from console import errors
from console.pages import account, joining
from console.routes import PAGES
from console.site import site

pages = [
    path(route, site.admin_view(page.as_view()), name=name) for name, (route, page) in PAGES.items()
]

urlpatterns = [
    path("join/<token>", joining.Join.as_view(), name="join"),
    path("sign-up/", joining.SignUp.as_view(), name="sign_up"),
    path("sign-up/<token>", joining.FinishSignUp.as_view()),
    path("reset/<token>", account.Reset.as_view()),
    path("verify/<key>", login_required(account.Verify.as_view())),
    path("account/", login_required(account.Account.as_view()), name="account"),
    path("account/tenant/", login_required(joining.SignUp.as_view()), name="sign_up_signed_in"),
    path("account/verify/", login_required(account.AskToVerify.as_view()), name="ask_to_verify"),
    # In place of allauth's, which trust an unverified address and build links from the Host header.
    path("accounts/password/reset/", account.AskForReset.as_view()),
    re_path("^accounts/(?:confirm-email|password/reset)/", errors.not_found),
    path("accounts/signup/", RedirectView.as_view(pattern_name="sign_up")),
    # An address is a person's name in the audit log, and so cannot be changed.
    path("accounts/email/", RedirectView.as_view(pattern_name="account")),
    path("accounts/", include("allauth.urls")),
    path("", include(([*pages, *site.get_urls()], "admin"), namespace=site.name)),
    re_path("", errors.not_found),
]
