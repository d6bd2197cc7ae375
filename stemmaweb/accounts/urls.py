"""URL patterns for accounts."""

from django.contrib.auth import views as auth
from django.urls import path

from stemmaweb.accounts import views

urlpatterns = [
    path("sign-in/", views.SignInView.as_view(), name="sign-in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("welcome/<token>/", views.sign_up_with_token, name="sign-up"),
    path("sign-up/", views.sign_up_without_token, name="open-sign-up"),
    path("email/", views.change_email, name="change-email"),
    path("password/", views.ChangePasswordView.as_view(), name="change-password"),
    path("password/forgotten/", views.request_password_reset, name="forgotten-password"),
    path(
        "password/<uidb64>/<token>/",
        auth.PasswordResetConfirmView.as_view(
            template_name="accounts/password.html", success_url="/", post_reset_login=True
        ),
        name="set-password",
    ),
]
